stressmin_module(analysis STATIC SOURCES *.cpp */*.cpp USES stressmin_schedule)
