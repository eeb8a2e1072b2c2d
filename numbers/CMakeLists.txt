stressmin_module(numbers STATIC SOURCES *.cpp USES stressmin_sandbox stressmin_trace)
