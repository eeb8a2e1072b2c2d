stressmin_module(suite STATIC SOURCES *.cpp ../mutate/*.cpp
  USES stressmin_session Boost::headers nlohmann_json::nlohmann_json)
# It only reads listings and deals out work, which takes no time to run and long to optimize.
target_compile_options(stressmin_suite PRIVATE -O0)
