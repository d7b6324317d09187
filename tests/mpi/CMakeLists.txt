function(shoal_mpi_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${program_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${program_LIBRARIES} fmt::fmt)
  target_compile_options(${name} PRIVATE -O0)
endfunction()

# MPI libraries leak, and their transports are not instrumented.
function(shoal_mpi_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS unsanitized TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()

function(shoal_mpi_refusal name words)
  shoal_mpi_test(${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 PASS_REGULAR_EXPRESSION ${words})
endfunction()

shoal_mpi_program(test_mpi_library SOURCES library_test.cpp LIBRARIES shoal GTest::gmock_main ${CMAKE_DL_LIBS})
shoal_mpi_test(mpi_library test_mpi_library)

shoal_mpi_program(test_mpi SOURCES arrays_test.cpp random_programs_test.cpp regions_test.cpp main.cpp
                  ${PROJECT_SOURCE_DIR}/src/grid/slabs.cpp
                  LIBRARIES program_generators GTest::gmock)
shoal_mpi_program(mpi_mistakes SOURCES mistakes.cpp LIBRARIES shoal)
set(tests $<TARGET_FILE:test_mpi>)
set(mistakes $<TARGET_FILE:mpi_mistakes>)
set(same_calls "Every rank must make the same calls")

if(SHOAL_MODELS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(NETCDF REQUIRED IMPORTED_TARGET netcdf)
  shoal_mpi_program(test_mpi_command SOURCES command_test.cpp ../models/cases.cpp
                    LIBRARIES shoal::models PkgConfig::NETCDF GTest::gmock_main)
  target_compile_definitions(test_mpi_command PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                      SHOAL_COMMAND="$<TARGET_FILE:shoal_cli>")
  add_dependencies(test_mpi_command shoal_cli)
endif()

function(shoal_command_test name launch filter)
  if(SHOAL_MODELS)
    shoal_mpi_test(${name} test_mpi_command --gtest_filter=${filter})
    list(JOIN launch " " words)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT SHOAL_TEST_LAUNCH=${words})
  endif()
endfunction()

find_program(SHOAL_MPIRUN_OPENMPI NAMES mpirun.openmpi mpirun)
find_program(SHOAL_OMPI_INFO ompi_info)
if(SHOAL_MPIRUN_OPENMPI AND SHOAL_OMPI_INFO)
  # The tests take more ranks than most machines have cores.
  set(launch ${SHOAL_MPIRUN_OPENMPI} --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1)
  # The interpreter takes every number of ranks. Each rank compiles kernels of its own, so other devices take one.
  shoal_mpi_test(mpi_1 ${launch} -n 1 ${tests} --gtest_filter=*/reference)
  shoal_mpi_test(mpi_2 ${launch} -n 2 ${tests} --gtest_filter=*/reference:*/cuda:Arrays.OneExchange*/opencl)
  shoal_mpi_test(mpi_3 ${launch} -n 3 ${tests} --gtest_filter=*/reference:*/cpu)
  shoal_mpi_test(mpi_4 ${launch} -n 4 ${tests} --gtest_filter=*/reference)
  shoal_mpi_test(mpi_8 ${launch} -n 8 ${tests} --gtest_filter=Arrays.*/reference)
  foreach(mistake array read sum last)
    shoal_mpi_refusal(mpi_lone_${mistake} ${same_calls} ${launch} -n 2 ${mistakes} ${mistake})
  endforeach()
  shoal_command_test(mpi_command "${launch}" *)
else()
  message(STATUS "No Open MPI: most tests of distributed devices will not be run")
endif()

# What depends on the library is the transport alone, so a second one takes only some of the tests.
find_program(SHOAL_MPIRUN_MPICH NAMES mpiexec.mpich mpiexec.hydra)
if(SHOAL_MPIRUN_MPICH)
  shoal_mpi_test(mpich_4 ${SHOAL_MPIRUN_MPICH} -n 4 ${tests} --gtest_filter=Arrays.*/reference:Regions.*/reference)
  shoal_mpi_refusal(mpich_lone_sum ${same_calls} ${SHOAL_MPIRUN_MPICH} -n 2 ${mistakes} sum)
  shoal_command_test(mpich_command ${SHOAL_MPIRUN_MPICH} *Checkpoint*:*Signal*:*AnError*)
endif()

# These need both, under Debian's names.
if(SHOAL_MPIRUN_OPENMPI MATCHES openmpi$ AND SHOAL_MPIRUN_MPICH MATCHES mpich$)
  shoal_mpi_refusal(mpi_other_library "do not match: Open MPI's mpirun started .* of 2, but to the library .MPICH"
                    ${CMAKE_COMMAND} -E env SHOAL_MPICC=mpicc.mpich ${launch} -n 2 ${mistakes} none)
  shoal_mpi_refusal(mpich_other_library "do not match: the mpiexec of MPICH .* of 2, but to the library .Open MPI"
                    ${CMAKE_COMMAND} -E env SHOAL_MPICC=mpicc.openmpi ${SHOAL_MPIRUN_MPICH} -n 2 ${mistakes} none)
  foreach(mpi openmpi mpich)
    shoal_mpi_test(two_hosts_${mpi} ${CMAKE_CURRENT_SOURCE_DIR}/two_hosts ${mpi} ${tests}
                   --gtest_filter=Arrays.*/reference:Regions.*/reference)
    set_tests_properties(two_hosts_${mpi} PROPERTIES TIMEOUT 120)
  endforeach()
endif()
