stressmin_module(replay STATIC SOURCES *.cpp USES stressmin_schedule)
