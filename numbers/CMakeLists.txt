stressmin_module(numbers STATIC SOURCES *.cpp USES stressmin_trace)
