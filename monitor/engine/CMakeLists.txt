stressmin_module(engine OBJECT
  SOURCES *.cpp */*.cpp
  USES stressmin_modules stressmin_replay stressmin_weak Boost::context)
# Link-time optimization does not see the symbols that top-level assembly defines.
set_source_files_properties(context/cpu_x86_64.cpp context/trap_x86_64.cpp call_checks_x86_64.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-lto)
