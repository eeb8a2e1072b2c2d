stressmin_module(weak STATIC SOURCES *.cpp USES stressmin_trace)
