stressmin_module(schedule STATIC SOURCES *.cpp USES stressmin_trace)
