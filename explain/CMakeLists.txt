stressmin_module(cause STATIC SOURCES *.cpp facts/*.cpp cause/*.cpp USES stressmin_ddmin)
add_subdirectory(report)
