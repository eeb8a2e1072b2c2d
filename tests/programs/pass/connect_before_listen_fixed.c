#define FIXED
#include "../fail/connect_before_listen.c"
