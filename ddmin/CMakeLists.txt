stressmin_module(ddmin STATIC SOURCES *.cpp passes/*.cpp policies/*.cpp USES stressmin_search)
stressmin_module(numbers STATIC SOURCES numbers/*.cpp USES stressmin_sandbox stressmin_trace)
