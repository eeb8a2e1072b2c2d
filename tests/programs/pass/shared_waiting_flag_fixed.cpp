#define FIXED
#include "../fail/shared_waiting_flag.cpp"
