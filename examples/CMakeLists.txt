# The examples' checks include asserts, and their reports should have lines.
add_compile_options(-UNDEBUG -g -O2)

# The 16 subjects of the minimizer paper's Table I, and its first again on the monitor library.
set(monitor_subjects
  account_monitor airline_tickets bounded_buffer buf_writer concurrent_bst lottery string_buffer)
set(instrumented_subjects
  account array_list concurrent_hash_map concurrent_linked_list concurrent_quad_tree
  concurrent_queue concurrent_stack hash_set shop vector)

foreach(subject IN LISTS monitor_subjects instrumented_subjects)
  add_executable(${subject} ${subject}.cpp)
  add_executable(${subject}_fixed ${subject}.cpp)
  target_compile_definitions(${subject}_fixed PRIVATE FIXED=1)
  set_target_properties(${subject}_fixed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(target ${subject} ${subject}_fixed)
    if(subject IN_LIST monitor_subjects)
      target_link_libraries(${target} PRIVATE stressmin::main)
    else()
      stressmin_instrument(${target})
    endif()
  endforeach()
endforeach()

foreach(example counting_semaphore single_producer_queue)
  add_executable(${example} ${example}.cpp)
  stressmin_instrument(${example})
endforeach()
