stressmin_module(replay STATIC SOURCES *.cpp */*.cpp USES stressmin_trace)
