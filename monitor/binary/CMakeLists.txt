stressmin_module(binary OBJECT SOURCES *.cpp USES stressmin_interpose)

# Link-time optimization does not see the symbols that top-level assembly defines.
set_source_files_properties(probe_x86_64.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)

# The runtime loads this when there is machine code to watch.
stressmin_module(rewriter MODULE
  SOURCES rewriter/*.cpp
  USES stressmin_elf ${STRESSMIN_ZYDIS})
target_link_options(stressmin_rewriter PRIVATE LINKER:--as-needed LINKER:--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/rewriter/rewriter.map")
set_target_properties(stressmin_rewriter PROPERTIES PREFIX "" OUTPUT_NAME rewriter
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${stressmin_lib}/stressmin>")
target_compile_definitions(stressmin_binary PRIVATE STRESSMIN_REWRITER="stressmin/rewriter.so")
