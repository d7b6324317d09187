find_package(GTest REQUIRED)

# One program for each folder of tests. Tests may include the library's private headers.
function(shoal_test_program folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_include_directories(test_${folder} PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(test_${folder} PRIVATE ${ARGN} fmt::fmt GTest::gmock_main)
  # A test spends its time in the library and in kernels; optimising its own code only slows the build.
  target_compile_options(test_${folder} PRIVATE -O0)
  add_test(NAME ${folder} COMMAND test_${folder})
endfunction()

shoal_test_program(runtime shoal)
shoal_test_program(core shoal)

file(GLOB generator_sources CONFIGURE_DEPENDS generators/*.cpp)
add_library(program_generators STATIC ${generator_sources})
target_include_directories(program_generators PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(program_generators PUBLIC shoal PRIVATE fmt::fmt)
target_compile_options(program_generators PRIVATE -O0)
shoal_test_program(random program_generators)
shoal_test_program(transform shoal)
shoal_test_program(schedule shoal)
shoal_test_program(emit program_generators)
shoal_test_program(execute shoal)
shoal_test_program(queue shoal)
add_subdirectory(runtime/mock_cuda)
add_subdirectory(mpi)

add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.py)

# A test labelled "unsanitized" is left out of scripts/sanitize.
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
set_tests_properties(install PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}"
                                        LABELS unsanitized)

if(SHOAL_MODELS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(NETCDF REQUIRED IMPORTED_TARGET netcdf)
  find_package(PNG REQUIRED)
  find_package(Fontconfig REQUIRED)
  shoal_test_program(io shoal::models PkgConfig::NETCDF PNG::PNG Fontconfig::Fontconfig)
  target_compile_definitions(test_io PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  shoal_test_program(ocean shoal::models)
  target_compile_definitions(test_ocean PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  shoal_test_program(grid shoal::models)
  shoal_test_program(models shoal::models PkgConfig::NETCDF)
  target_compile_definitions(test_models PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                 SHOAL_COMMAND="$<TARGET_FILE:shoal_cli>")
  add_dependencies(test_models shoal_cli)
endif()

if(SHOAL_PYTHON AND SHOAL_MODELS)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -ra WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python LABELS unsanitized)
endif()

add_subdirectory(docs)
shoal_test_program(measure shoal nlohmann_json::nlohmann_json)
if(TARGET shoal_workloads)
  shoal_test_program(bench shoal_workloads nlohmann_json::nlohmann_json)
endif()
