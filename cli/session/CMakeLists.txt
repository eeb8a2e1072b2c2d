stressmin_module(settings STATIC SOURCES settings.cpp settings_file.cpp
  USES stressmin_search fmt::fmt tomlplusplus::tomlplusplus)
# Parsing takes no time to run and long to optimize.
target_compile_options(stressmin_settings PRIVATE -O0)

stressmin_module(session STATIC SOURCES mutants.cpp own_suppressions.cpp process_search.cpp program_search.cpp
  result_files.cpp session.cpp smaller_test.cpp trace_files.cpp tuning.cpp
  USES stressmin_driver stressmin_cause stressmin_generate stressmin_mutate stressmin_numbers
       stressmin_settings stressmin_trace_file)
target_compile_options(stressmin_session PRIVATE -O1)
