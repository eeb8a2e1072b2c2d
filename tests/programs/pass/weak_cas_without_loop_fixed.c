#define FIXED
#include "../fail/weak_cas_without_loop.c"
