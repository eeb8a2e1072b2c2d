#define FIXED
#include "../fail/endless_recursion.c"
