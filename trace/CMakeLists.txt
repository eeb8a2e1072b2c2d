stressmin_module(trace STATIC SOURCES *.cpp USES stressmin_os cereal::cereal)

# The file format is a library of its own, so that the runtime does not load zstd.
stressmin_module(trace_file STATIC SOURCES format/*.cpp USES stressmin_trace ${STRESSMIN_ZSTD})

add_subdirectory(symbols)
