#define FIXED
#include "../fail/lazy_mutex_init.c"
