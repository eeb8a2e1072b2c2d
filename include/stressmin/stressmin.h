/* STRESS_CALL and STRESS_QUIET for C. In C++ this is <stressmin/stressmin.hpp>. */
#ifndef STRESSMIN_STRESSMIN_H
#define STRESSMIN_STRESSMIN_H

#if defined(__cplusplus)
#include <stressmin/stressmin.hpp>
#elif defined(STRESSMIN_DISABLE)
#define STRESS_CALL(name)
#define STRESS_QUIET
#else

/* For the macros only. */
int stressmin_call_begin(const char* name);
void stressmin_call_end(void);
void stressmin_quiet_begin(void);
void stressmin_quiet_end(void);

__attribute__((always_inline, unused)) static __inline__ void stressmin_leave_call(char* scope) {
  (void)scope;
  stressmin_call_end();
}

__attribute__((always_inline, unused)) static __inline__ void stressmin_leave_quiet(char* scope) {
  (void)scope;
  stressmin_quiet_end();
}

#define STRESSMIN_PASTE_(a, b) a##b
#define STRESSMIN_PASTE(a, b) STRESSMIN_PASTE_(a, b)

/* Runs the block at most once, and `leave` however the block ends, by `return` too. */
#define STRESSMIN_BLOCK(id, enters, leave)                                                 \
  for (char STRESSMIN_PASTE(stressmin_scope_, id) __attribute__((cleanup(leave), unused)), \
       STRESSMIN_PASTE(stressmin_runs_, id) = (char)(enters);                              \
       STRESSMIN_PASTE(stressmin_runs_, id); STRESSMIN_PASTE(stressmin_runs_, id) = 0)

/* Marks one call that the minimizer may remove. `break` and `continue` must not leave the block. */
#define STRESS_CALL(name) \
  STRESSMIN_BLOCK(__COUNTER__, stressmin_call_begin(name), stressmin_leave_call)

/* Test bookkeeping: no events and no switches. `break` and `continue` must not leave the block. */
#define STRESS_QUIET \
  STRESSMIN_BLOCK(__COUNTER__, (stressmin_quiet_begin(), 1), stressmin_leave_quiet)

#endif
#endif
