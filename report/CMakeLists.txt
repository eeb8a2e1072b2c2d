stressmin_module(report STATIC
  SOURCES json.cpp story.cpp table.cpp terminal_text.cpp text.cpp wording.cpp
  USES stressmin_trace fmt::fmt nlohmann_json::nlohmann_json)
