stressmin_module(ddmin STATIC SOURCES *.cpp */*.cpp USES stressmin_explore)
