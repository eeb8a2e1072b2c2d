#define FIXED
#include "../fail/long_lost_update.c"
