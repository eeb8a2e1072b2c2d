stressmin_module(reproduce STATIC SOURCES *.cpp USES stressmin_session Boost::headers)
# Its time goes into other programs.
target_compile_options(stressmin_reproduce PRIVATE -O0)
string(JOIN " " flags ${STRESSMIN_GCC_FLAGS} ${STRESSMIN_CLANG_FLAGS} ${STRESSMIN_LINK_FLAGS}
       ${STRESSMIN_GTEST_FLAGS})
string(REPLACE "SHELL:" "" flags "${flags}")
target_compile_definitions(stressmin_reproduce PRIVATE STRESSMIN_ALL_FLAGS="${flags}")
