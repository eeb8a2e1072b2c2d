#define FIXED
#include "../fail/bug_behind_a_spin.c"
