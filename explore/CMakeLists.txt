stressmin_module(schedulers STATIC
  SOURCES schedulers/bursts.cpp schedulers/holding.cpp schedulers/noise.cpp schedulers/ordered.cpp
          schedulers/path.cpp schedulers/pct.cpp schedulers/placement.cpp schedulers/pos.cpp
          schedulers/random.cpp schedulers/schedulers.cpp schedulers/sparse.cpp schedulers/urw.cpp
          schedulers/window.cpp
  USES stressmin_replay)

stressmin_module(explore STATIC
  SOURCES campaign.cpp confirmation.cpp coverage_log.cpp genetics.cpp hazards.cpp knowledge.cpp lengths.cpp
          planners/dfs.cpp planners/feedback.cpp planners/hold.cpp
          planners/planner.cpp planners/portfolio.cpp planners/sampling.cpp planners/tuner.cpp
          search.cpp
  USES stressmin_replay)
