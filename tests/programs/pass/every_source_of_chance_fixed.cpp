#define FIXED
#include "../fail/every_source_of_chance.cpp"
