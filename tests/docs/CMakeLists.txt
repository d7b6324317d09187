add_executable(test_docs)
set(pages ../README tutorial reference measuring mpi gradients)
if(SHOAL_MODELS)
  list(APPEND pages grids elliptic shallow-water nests ocean)
  target_link_libraries(test_docs PRIVATE shoal::models)
endif()
foreach(page ${pages})
  get_filename_component(name ${page} NAME)
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/docs/${page}.md -DOUTPUT=${name}.cpp
            -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
    DEPENDS ${PROJECT_SOURCE_DIR}/docs/${page}.md extract.cmake
    VERBATIM)
  target_sources(test_docs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
target_include_directories(test_docs PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_docs PRIVATE shoal GTest::gtest_main)
target_compile_options(test_docs PRIVATE -O0)
add_test(NAME docs COMMAND test_docs)
