#define FIXED
#include "../fail/aba_through_malloc.c"
