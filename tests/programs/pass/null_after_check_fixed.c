#define FIXED
#include "../fail/null_after_check.c"
