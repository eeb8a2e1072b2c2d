stressmin_module(cause STATIC SOURCES *.cpp cause/*.cpp USES stressmin_ddmin)
add_subdirectory(report)
