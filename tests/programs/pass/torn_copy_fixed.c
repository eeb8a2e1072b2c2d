#define FIXED
#include "../fail/torn_copy.c"
