stressmin_module(kernel OBJECT SOURCES *.cpp */*.cpp USES stressmin_engine)
