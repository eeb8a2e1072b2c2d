stressmin_module(os STATIC SOURCES *.cpp)
