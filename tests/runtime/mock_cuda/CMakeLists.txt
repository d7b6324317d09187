# Where NVIDIA's header is installed, CUDA is also tested on stand-ins for the driver and NVRTC, which run its kernels
# on the CPU. Any program takes them for a GPU if this folder of the build is on LD_LIBRARY_PATH.
find_path(CUDA_DRIVER_HEADER_DIR cuda.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_DRIVER_HEADER_DIR)
  file(STRINGS ${CUDA_DRIVER_HEADER_DIR}/cuda.h recent_enough REGEX "define cuGraphAddKernelNode ")
endif()
if(NOT recent_enough)
  return()
endif()

add_library(mock_nvrtc SHARED nvrtc.cpp)
set_target_properties(mock_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
target_link_libraries(mock_nvrtc PRIVATE fmt::fmt)
target_compile_definitions(mock_nvrtc PRIVATE MOCK_COMPILER="${CMAKE_CXX_COMPILER}"
                                              MOCK_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_library(mock_cuda SHARED driver.cpp grid.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(mock_cuda SYSTEM PRIVATE ${CUDA_DRIVER_HEADER_DIR})
target_include_directories(mock_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_dependencies(mock_cuda mock_nvrtc)

function(test_on_mock_cuda folder filter)
  add_dependencies(test_${folder} mock_cuda)
  add_test(NAME ${folder}_mock_cuda COMMAND test_${folder} --gtest_filter=${filter})
  set_tests_properties(${folder}_mock_cuda PROPERTIES
    ENVIRONMENT "SHOAL_NVRTC=$<TARGET_FILE:mock_nvrtc>;MOCK_CUDA_UNITS=2"
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR} ${ARGN})
endfunction()

test_on_mock_cuda(runtime */cuda)
# The sanitizers can't follow a change of stacks.
foreach(folder schedule execute random)
  test_on_mock_cuda(${folder} */cuda LABELS unsanitized)
endforeach()
