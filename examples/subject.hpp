#pragma once

// What every subject can be built with: -DFIXED=1 for the variant without the fault, and -DTHREADS
// and -DCALLS for another size than the minimizer paper's.

#ifndef FIXED
#define FIXED 0
#endif
#ifndef THREADS
#define THREADS 100
#endif
#ifndef CALLS
#define CALLS 100
#endif

inline constexpr bool kFixed = FIXED != 0;
inline constexpr int kThreads = THREADS;
inline constexpr int kCalls = CALLS;
