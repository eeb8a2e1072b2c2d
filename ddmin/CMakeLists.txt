stressmin_module(ddmin STATIC
  SOURCES bisect.cpp cause.cpp edits.cpp judge.cpp minimize.cpp moves.cpp picks.cpp
          preemptions.cpp reducer.cpp removal.cpp specimen.cpp
  USES stressmin_replay)
