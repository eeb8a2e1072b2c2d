# The driver and the test program share the protocol.
stressmin_module(protocol STATIC SOURCES protocol/*.cpp USES stressmin_replay)
target_compile_definitions(stressmin_protocol PRIVATE STRESSMIN_VERSION="${PROJECT_VERSION}")

# The driver's side.
stressmin_module(driver STATIC
  SOURCES driver/*.cpp gdb/start_gdb.cpp
  USES stressmin_protocol stressmin_report stressmin_sandbox stressmin_symbols)
stressmin_embed(stressmin_driver gdb/gdb.py)
file(RELATIVE_PATH runtime "${stressmin_bin}" "${stressmin_lib}/libstressmin.so.0")
target_compile_definitions(stressmin_driver PRIVATE STRESSMIN_RUNTIME_FROM_COMMAND="${runtime}")

# The test program's side, which with the engine and the interposers is libstressmin.so.
stressmin_module(worker OBJECT
  SOURCES api/*.cpp gdb/debugging.cpp worker/*.cpp
  USES stressmin_protocol stressmin_analysis stressmin_check stressmin_schedulers stressmin_binary)
file(RELATIVE_PATH command "${stressmin_lib}" "${stressmin_bin}/stressmin")
target_compile_definitions(stressmin_worker PRIVATE STRESSMIN_COMMAND_FROM_LIBRARY="${command}")

add_library(stressmin_runtime SHARED)
add_library(stressmin::runtime ALIAS stressmin_runtime)
add_dependencies(stressmin_runtime stressmin_rewriter)
target_link_libraries(stressmin_runtime PRIVATE stressmin_worker stressmin_binary stressmin_interpose stressmin_kernel stressmin_engine)
target_include_directories(stressmin_runtime SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/worker/runtime.map")
target_link_options(stressmin_runtime PRIVATE "LINKER:--version-script=${exports}"
                    LINKER:--as-needed LINKER:--no-undefined LINKER:--exclude-libs=libboost_context.a)
set_target_properties(stressmin_runtime PROPERTIES
  OUTPUT_NAME stressmin EXPORT_NAME runtime SOVERSION 0 LINK_DEPENDS "${exports}"
  LIBRARY_OUTPUT_DIRECTORY "$<1:${stressmin_lib}>")

# Each hook passes through several small functions of the engine, in different files.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_target_properties(stressmin_runtime stressmin_worker stressmin_binary stressmin_interpose
                        stressmin_kernel stressmin_engine PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

add_library(stressmin_main STATIC api/main/main.cpp api/main/expectations.cpp)
add_library(stressmin::main ALIAS stressmin_main)
target_link_libraries(stressmin_main PUBLIC stressmin_runtime)
# Globals then keep their addresses even where randomization cannot be turned off.
target_link_options(stressmin_main INTERFACE ${STRESSMIN_GTEST_FLAGS}
  "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:POSITION_INDEPENDENT_CODE>>>:-no-pie>")
set_target_properties(stressmin_main PROPERTIES
  POSITION_INDEPENDENT_CODE ON EXPORT_NAME main
                      UNITY_BUILD OFF # the linker must be able to take either file alone
 ARCHIVE_OUTPUT_DIRECTORY "$<1:${stressmin_lib}>")
