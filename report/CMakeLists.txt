stressmin_module(report STATIC
  SOURCES html.cpp json.cpp perfetto.cpp story.cpp summary.cpp table.cpp terminal_text.cpp text.cpp
          wording.cpp
  USES stressmin_trace fmt::fmt nlohmann_json::nlohmann_json)
stressmin_embed(stressmin_report page.html)
