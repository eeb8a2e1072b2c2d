#define FIXED
#include "../fail/double_free.c"
