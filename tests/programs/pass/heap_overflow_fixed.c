#define FIXED
#include "../fail/heap_overflow.c"
