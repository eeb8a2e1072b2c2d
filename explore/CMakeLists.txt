# The schedulers run in a worker, and all else in the driver.
stressmin_module(schedulers STATIC SOURCES schedulers/*.cpp dpor/*.cpp noise/*.cpp
                 USES stressmin_replay)
stressmin_module(explore STATIC SOURCES *.cpp planners/*.cpp tuning/*.cpp USES stressmin_replay)
