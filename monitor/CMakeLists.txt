# Each part uses only those before it.
foreach(part weak engine kernel interpose binary)
  add_subdirectory(${part})
endforeach()
