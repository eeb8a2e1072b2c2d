stressmin_module(interpose OBJECT
  SOURCES accesses.cpp allocation.cpp annotations.cpp arena.cpp atomics.cpp c11_threads.cpp
          descriptors.cpp endings.cpp entropy.cpp exceptions.cpp machine.cpp mutexes.cpp once.cpp
          polling.cpp processes.cpp readiness.cpp real.cpp rwlocks.cpp semaphores.cpp
          stream_locks.cpp system_calls.cpp threads.cpp time.cpp
  USES stressmin_monitor)
# The compiler must not turn the body of calloc into a call to calloc.
set_source_files_properties(allocation.cpp PROPERTIES COMPILE_OPTIONS "-fno-builtin;-fno-lto")
# Link-time optimization takes __cxa_end_catch for the compiler's own.
set_source_files_properties(exceptions.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
