stressmin_module(monitor OBJECT
  SOURCES address_space.cpp calls.cpp clock.cpp cpu_x86_64.cpp engine.cpp engine_endings.cpp
          engine_loops.cpp engine_recording.cpp engine_threads.cpp engine_watching.cpp fairness.cpp
          fiber.cpp heap.cpp library.cpp loop_prover.cpp mutex.cpp narrator.cpp places.cpp
          poll_finder.cpp ready_set.cpp slots.cpp spin_watch.cpp spotter.cpp thread_exit.cpp
          unseen_memory.cpp unwind.cpp wait_learner.cpp window_keeper.cpp
  USES stressmin_modules Boost::fiber Boost::context)
# Link-time optimization does not see the symbols that top-level assembly defines.
set_source_files_properties(cpu_x86_64.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
