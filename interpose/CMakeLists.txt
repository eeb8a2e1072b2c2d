stressmin_module(interpose OBJECT
  SOURCES accesses.cpp allocation.cpp annotations.cpp arena.cpp atomics.cpp binary/declared.cpp binary/probe_x86_64.cpp binary/probes.cpp binary/traps.cpp
          binary/watching.cpp
          c11_threads.cpp
          descriptors.cpp endings.cpp entropy.cpp exceptions.cpp machine.cpp mutexes.cpp once.cpp
          polling.cpp processes.cpp readiness.cpp real.cpp rwlocks.cpp semaphores.cpp
          stream_locks.cpp system_calls.cpp threads.cpp time.cpp
  USES stressmin_monitor)
# The compiler must not turn the body of calloc into a call to calloc.
set_source_files_properties(allocation.cpp PROPERTIES COMPILE_OPTIONS "-fno-builtin;-fno-lto")
# Link-time optimization takes __cxa_end_catch for the compiler's own.
set_source_files_properties(exceptions.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
# Nor does it see the symbols that top-level assembly defines.
set_source_files_properties(binary/probe_x86_64.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)

# The runtime loads this when there is machine code to watch.
stressmin_module(rewriter MODULE
  SOURCES rewriter/detours.cpp rewriter/function_names.cpp rewriter/instruction.cpp rewriter/module_code.cpp
          rewriter/module_rewriter.cpp rewriter/patcher.cpp rewriter/placement.cpp rewriter/rewriter.cpp
  USES stressmin_elf ${STRESSMIN_ZYDIS})
target_link_options(stressmin_rewriter PRIVATE LINKER:--as-needed LINKER:--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/rewriter/rewriter.map")
set_target_properties(stressmin_rewriter PROPERTIES PREFIX "" OUTPUT_NAME rewriter
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${stressmin_lib}/stressmin>")
target_compile_definitions(stressmin_interpose PRIVATE STRESSMIN_REWRITER="stressmin/rewriter.so")
