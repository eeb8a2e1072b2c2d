#define FIXED
#include "../fail/poll_for_lost_count.c"
