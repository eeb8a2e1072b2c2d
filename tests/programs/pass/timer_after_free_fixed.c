#define FIXED
#include "../fail/timer_after_free.c"
