#define FIXED
#include "../fail/lazy_singleton.cpp"
