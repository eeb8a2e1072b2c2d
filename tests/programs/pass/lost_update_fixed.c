#define FIXED
#include "../fail/lost_update.c"
