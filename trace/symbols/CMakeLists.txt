# Three libraries, so that the runtime loads neither libelf nor libdw.
stressmin_module(modules STATIC SOURCES loaded_modules.cpp USES stressmin_trace)

stressmin_module(elf STATIC
  SOURCES elf_file.cpp unwind_table.cpp
  USES stressmin_trace ${STRESSMIN_DW} ${STRESSMIN_ELF})

stressmin_module(symbols STATIC
  SOURCES annotation.cpp calls_x86_64.cpp debug_file.cpp debug_info.cpp die.cpp disassembler_x86_64.cpp heap_types.cpp
          object_names.cpp symbolizer.cpp types.cpp
  USES stressmin_elf ${STRESSMIN_ZYDIS})
