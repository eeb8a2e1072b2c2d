#define FIXED
#include "../fail/pool_idle_too_soon.cpp"
