stressmin_module(interpose OBJECT SOURCES *.cpp */*.cpp USES stressmin_kernel)

# The compiler must not turn the body of calloc into a call to calloc.
set_source_files_properties(process/allocation.cpp PROPERTIES COMPILE_OPTIONS "-fno-builtin;-fno-lto")
# Link-time optimization takes __cxa_end_catch for the compiler's own.
set_source_files_properties(compiler/exceptions.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
