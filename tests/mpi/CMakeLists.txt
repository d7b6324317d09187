add_library(mock_mpi SHARED mock_mpi.cpp)
set_target_properties(mock_mpi PROPERTIES OUTPUT_NAME mpi SOVERSION 40 CXX_VISIBILITY_PRESET default
                                          LIBRARY_OUTPUT_DIRECTORY mock)
add_executable(test_mpi_library library_test.cpp)
target_include_directories(test_mpi_library PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_mpi_library PRIVATE shoal fmt::fmt GTest::gmock_main)
target_compile_options(test_mpi_library PRIVATE -O0)
add_dependencies(test_mpi_library mock_mpi)
add_test(NAME mpi_library COMMAND test_mpi_library)
set_tests_properties(mpi_library PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/mock)

# The other tests run under mpirun, on more ranks than most machines have cores.
find_program(SHOAL_MPIRUN mpirun.openmpi mpirun)
if(NOT SHOAL_MPIRUN)
  message(STATUS "No mpirun: distributed devices will not be tested")
  return()
endif()

add_executable(test_mpi arrays_test.cpp random_programs_test.cpp regions_test.cpp main.cpp)
target_include_directories(test_mpi PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_mpi PRIVATE program_generators fmt::fmt GTest::gmock)
target_compile_options(test_mpi PRIVATE -O0)

set(launch ${SHOAL_MPIRUN} --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1)
foreach(ranks 1 2 3 4)
  # The interpreter takes every number of ranks. Each rank compiles kernels of its own, so other devices take one.
  add_test(NAME mpi_${ranks} COMMAND ${launch} -n ${ranks} $<TARGET_FILE:test_mpi>
           --gtest_filter=*/reference$<$<EQUAL:${ranks},2>::*/cuda:Arrays.OneExchange*/opencl>$<$<EQUAL:${ranks},3>::*/cpu>)
endforeach()
add_test(NAME mpi_8 COMMAND ${launch} -n 8 $<TARGET_FILE:test_mpi> --gtest_filter=Arrays.*/reference)
# Open MPI leaks, and its transports are not instrumented.
set_tests_properties(mpi_1 mpi_2 mpi_3 mpi_4 mpi_8 PROPERTIES LABELS unsanitized TIMEOUT 900)

add_executable(mpi_mistakes mistakes.cpp)
target_link_libraries(mpi_mistakes PRIVATE shoal)
foreach(mistake array read sum last)
  add_test(NAME mpi_lone_${mistake} COMMAND ${launch} -n 2 $<TARGET_FILE:mpi_mistakes> ${mistake})
  set_tests_properties(mpi_lone_${mistake} PROPERTIES LABELS unsanitized TIMEOUT 120
                       PASS_REGULAR_EXPRESSION "Every rank must make the same calls")
endforeach()

if(SHOAL_MODELS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(NETCDF REQUIRED IMPORTED_TARGET netcdf)
  add_executable(test_mpi_command command_test.cpp ../models/cases.cpp)
  target_include_directories(test_mpi_command PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_mpi_command PRIVATE shoal::models PkgConfig::NETCDF fmt::fmt GTest::gmock_main)
  target_compile_options(test_mpi_command PRIVATE -O0)
  list(JOIN launch " " launch_words)
  target_compile_definitions(test_mpi_command PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             SHOAL_COMMAND="$<TARGET_FILE:shoal_cli>" SHOAL_LAUNCH="${launch_words}")
  add_dependencies(test_mpi_command shoal_cli)
  add_test(NAME mpi_command COMMAND test_mpi_command)
  set_tests_properties(mpi_command PROPERTIES LABELS unsanitized TIMEOUT 900)
endif()
