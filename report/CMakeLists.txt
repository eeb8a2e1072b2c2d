stressmin_module(report STATIC
  SOURCES clusters.cpp contention.cpp counterexample.cpp coverage.cpp folding.cpp html.cpp
          json.cpp perfetto.cpp source.cpp
          story.cpp summary.cpp table.cpp terminal_text.cpp text.cpp wording.cpp written_test.cpp
  USES stressmin_trace fmt::fmt nlohmann_json::nlohmann_json)
stressmin_embed(stressmin_report page.html)
