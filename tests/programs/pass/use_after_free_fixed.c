#define FIXED
#include "../fail/use_after_free.c"
