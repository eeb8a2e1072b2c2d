stressmin_module(report STATIC
  SOURCES *.cpp
  USES stressmin_schedule fmt::fmt nlohmann_json::nlohmann_json)
stressmin_embed(stressmin_report page.html)
