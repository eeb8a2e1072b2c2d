#define FIXED
#include "../fail/destroy_while_locked.c"
