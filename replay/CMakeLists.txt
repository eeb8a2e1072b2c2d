stressmin_module(replay STATIC
  SOURCES divergence.cpp exact.cpp guided.cpp serial.cpp
  USES stressmin_trace)
