# What a worker needs, and what the driver needs.
stressmin_module(referee STATIC SOURCES executing.cpp referee.cpp USES stressmin_trace)

stressmin_module(generate STATIC
  SOURCES clusters.cpp composer.cpp generator.cpp prefix_pool.cpp sketch.cpp
  USES stressmin_explore stressmin_referee)
