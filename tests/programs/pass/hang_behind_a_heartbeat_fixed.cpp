#define FIXED
#include "../fail/hang_behind_a_heartbeat.cpp"
