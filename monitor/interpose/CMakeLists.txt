stressmin_module(interpose OBJECT SOURCES *.cpp */*.cpp USES stressmin_kernel)

# The compiler must not turn the body of calloc into a call to calloc.
set_source_files_properties(process/allocation.cpp PROPERTIES COMPILE_OPTIONS "-fno-builtin;-fno-lto")
# Link-time optimization takes __cxa_end_catch for the compiler's own, and does not see the symbols
# that top-level assembly defines.
set_source_files_properties(compiler/exceptions.cpp process/loader_x86_64.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-lto)
