stressmin_module(trace STATIC
  SOURCES event.cpp failure.cpp file.cpp noise.cpp plan.cpp run.cpp scenario.cpp storage.cpp trace.cpp
  USES cereal::cereal ${STRESSMIN_ZSTD})
