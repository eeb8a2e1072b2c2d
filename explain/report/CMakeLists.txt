stressmin_module(report STATIC
  SOURCES *.cpp
  USES stressmin_replay fmt::fmt nlohmann_json::nlohmann_json)
stressmin_embed(stressmin_report page.html)
target_compile_definitions(stressmin_report PRIVATE STRESSMIN_VERSION="${PROJECT_VERSION}")
# Writing a report takes little time to run and long to optimize.
target_compile_options(stressmin_report PRIVATE -O1)
