stressmin_module(explore STATIC
  SOURCES random.cpp retest.cpp search.cpp sparse.cpp strategies.cpp
  USES stressmin_replay)
