# Each example checks its own result, so each is a test too.
foreach(name heat periodic_difference scale_interior tridiagonal wave1d)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE shoal::shoal)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
