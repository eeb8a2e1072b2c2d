#define FIXED
#include "../fail/static_shutdown.cpp"
