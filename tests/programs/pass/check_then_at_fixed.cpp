#define FIXED
#include "../fail/check_then_at.cpp"
