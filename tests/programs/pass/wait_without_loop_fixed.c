#define FIXED
#include "../fail/wait_without_loop.c"
