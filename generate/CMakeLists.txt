# The check runs in a worker or a server, and the generator in the driver.
stressmin_module(check STATIC SOURCES check/*.cpp USES stressmin_schedule)
stressmin_module(generate STATIC SOURCES *.cpp USES stressmin_explore stressmin_check)
