#define FIXED
#include "../fail/signal_before_pause.c"
