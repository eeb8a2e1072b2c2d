#define FIXED
#include "../fail/sleep_as_synchronization.c"
