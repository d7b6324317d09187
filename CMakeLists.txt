cmake_minimum_required(VERSION 3.22)
project(shoal VERSION 0.1.0 DESCRIPTION "Stencils written once, fast on CPUs and GPUs" LANGUAGES C CXX)

option(SHOAL_MODELS "Build the grids, files, models and the shoal command" ON)
option(SHOAL_BENCH "Build the benchmarks even without the shoal command" OFF)
option(SHOAL_PYTHON "Build the Python package" OFF)
option(SHOAL_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(SHOAL_WERROR "Treat warnings as errors" OFF)
option(SHOAL_PRECOMPILE "Precompile the system's headers, which is faster but hides a missing include" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # At -O2, g++ 12 imagines overflows inside std::string's own assignment.
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -Wno-restrict -Wno-stringop-overflow")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction is off so that the interpreter and set-up code round alike on every machine.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${SHOAL_WERROR}>:-Werror>)

# For the code that queues a statement. GCC's inline string instructions are slow to start, and its structs are small.
function(shoal_copies_small_structs)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_source_files_properties(${ARGN} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -mstringop-strategy=libcall)
  endif()
endfunction()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)
find_package(Threads REQUIRED)
include(cmake/pocketfft.cmake)

add_subdirectory(src)
include(cmake/mpi_plugin.cmake)
if(SHOAL_MODELS OR SHOAL_BENCH)
  add_subdirectory(bench)
endif()
if(SHOAL_MODELS)
  add_subdirectory(cli)
endif()
if(SHOAL_PYTHON)
  add_subdirectory(python)
endif()

# A wheel has a layout of its own, which python/ gives.
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(SHOAL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(SHOAL_PRECOMPILE)
  include(cmake/precompile.cmake)
endif()
