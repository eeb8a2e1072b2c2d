stressmin_module(trace STATIC
  SOURCES event.cpp failure.cpp noise.cpp plan.cpp run.cpp sameness.cpp scenario.cpp storage.cpp trace.cpp
  USES cereal::cereal)

# Apart, so that the runtime does not load zstd.
stressmin_module(trace_file STATIC SOURCES file.cpp packing.cpp USES stressmin_trace ${STRESSMIN_ZSTD})
