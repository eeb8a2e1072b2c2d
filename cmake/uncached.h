/* The wrappers have the preprocessor read this when ccache runs them. ccache knows nothing of
   STRESSMIN_CC, so it must compare preprocessed text and not just files. The word __TIME__ makes
   it do that, and the line below makes that text differ with the compiler. */
#ifndef __ASSEMBLER__
extern const char stressmin_compiler[sizeof __VERSION__];
#endif
