#define FIXED
#include "../fail/stolen_wake_up.c"
