#define FIXED
#include "../fail/lock_order.c"
