#define FIXED
#include "../fail/half_linked_push.cpp"
