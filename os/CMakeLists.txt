stressmin_module(os STATIC SOURCES *.cpp)
stressmin_module(sandbox STATIC SOURCES sandbox/*.cpp USES stressmin_os)
# Its time goes into system calls.
target_compile_options(stressmin_sandbox PRIVATE -O1)

# The names of the system calls come from the kernel's own header.
find_file(STRESSMIN_SYSTEM_CALL_HEADER asm/unistd_64.h REQUIRED)
file(STRINGS "${STRESSMIN_SYSTEM_CALL_HEADER}" calls REGEX "^#define __NR_")
list(TRANSFORM calls REPLACE "^#define __NR_([a-z0-9_]+) ([0-9]+).*" "{\\2, \"\\1\"},")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT system_calls.inc CONTENT "@calls@\n" @ONLY)
target_include_directories(stressmin_os PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
