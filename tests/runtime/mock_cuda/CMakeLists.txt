# Where NVIDIA's header is installed, the CUDA back end is also tested against a stand-in for the driver.
find_path(CUDA_DRIVER_HEADER_DIR cuda.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_DRIVER_HEADER_DIR)
  file(STRINGS ${CUDA_DRIVER_HEADER_DIR}/cuda.h recent_enough REGEX "define cuGraphAddKernelNode ")
endif()
if(NOT recent_enough)
  return()
endif()

add_library(mock_cuda SHARED driver.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(mock_cuda SYSTEM PRIVATE ${CUDA_DRIVER_HEADER_DIR})
add_dependencies(test_runtime mock_cuda)
add_test(NAME runtime_mock_cuda COMMAND test_runtime --gtest_filter=*/cuda-*RoundEachOperation*)
set_tests_properties(runtime_mock_cuda PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}
  SKIP_REGULAR_EXPRESSION "was not found")
