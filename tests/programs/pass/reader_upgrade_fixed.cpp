#define FIXED
#include "../fail/reader_upgrade.cpp"
