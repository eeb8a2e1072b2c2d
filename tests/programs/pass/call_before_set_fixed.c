#define FIXED
#include "../fail/call_before_set.c"
