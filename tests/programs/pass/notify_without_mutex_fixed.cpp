#define FIXED
#include "../fail/notify_without_mutex.cpp"
