#define FIXED
#include "../fail/foreign_unlock.c"
