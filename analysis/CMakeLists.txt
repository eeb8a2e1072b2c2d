stressmin_module(analysis STATIC
  SOURCES analyst.cpp avio.cpp census.cpp coverage/accesses.cpp coverage/coverage.cpp
          coverage/goldilocks.cpp coverage/scene.cpp coverage/synchronization.cpp eraser.cpp
          findings.cpp goodlock.cpp happens_before.cpp history.cpp object_table.cpp races.cpp sharing.cpp
  USES stressmin_trace)
