#define FIXED
#include "../fail/pipe_wake_lost.c"
