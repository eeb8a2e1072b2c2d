#define FIXED
#include "../fail/cancel_with_mutex_held.c"
