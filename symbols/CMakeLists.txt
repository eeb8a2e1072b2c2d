stressmin_module(symbols STATIC
  SOURCES annotation.cpp debug_info.cpp die.cpp elf_file.cpp loaded_modules.cpp object_names.cpp
          symbolizer.cpp
  USES stressmin_trace ${STRESSMIN_DW} ${STRESSMIN_ELF})
