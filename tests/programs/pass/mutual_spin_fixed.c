#define FIXED
#include "../fail/mutual_spin.c"
