stressmin_module(ddmin STATIC
  SOURCES baseline.cpp bisect.cpp cause.cpp counterparts.cpp edits.cpp judge.cpp minimize.cpp moves.cpp picks.cpp
          preemptions.cpp reducer.cpp removal.cpp retest.cpp specimen.cpp suspects.cpp windows.cpp
  USES stressmin_explore)
