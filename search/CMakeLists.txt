# These run in a worker.
stressmin_module(analysis STATIC SOURCES analysis/*.cpp analysis/*/*.cpp USES stressmin_replay)
stressmin_module(schedulers STATIC SOURCES schedulers/*.cpp schedulers/*/*.cpp dpor/*.cpp
                 USES stressmin_replay)
stressmin_module(check STATIC SOURCES generate/check/*.cpp USES stressmin_replay)

# These run in the driver.
stressmin_module(search STATIC SOURCES *.cpp fuzzer/*.cpp known/*.cpp planners/*.cpp tuning/*.cpp
                 USES stressmin_replay stressmin_elf)
stressmin_module(mutate STATIC SOURCES mutate/*.cpp USES stressmin_replay stressmin_symbols)
stressmin_module(generate STATIC SOURCES generate/*.cpp USES stressmin_search stressmin_check)
