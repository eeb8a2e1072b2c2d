include("${CMAKE_CURRENT_LIST_DIR}/stressmin-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/stressmin-instrument.cmake")
