# A project of its own, built by scripts/fuzz with clang: only the parsers are compiled, with sanitizers.
cmake_minimum_required(VERSION 3.22)
project(shoal_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)
# The parsers' files also refer to the NetCDF and GDAL readers and to formulas' forms for a device. None is called here.
add_link_options(-no-pie -Wl,--unresolved-symbols=ignore-in-object-files)
include_directories(${root}/include ${root}/src)
link_libraries(fmt::fmt)

set(io_sources date file label text units output/checkpoint raster/dtopo raster/keyed_grid raster/lattice
               raster/placement raster/raster raster/resample raster/sample raster/xyz source/ffm source/finite_fault
               source/fsp source/param table/date_columns table/records table/table table/table_layout table/tide
               table/water_levels ../solvers/dense)
list(TRANSFORM io_sources REPLACE ".+" "${root}/src/io/\\0.cpp")
add_library(parsers STATIC ${io_sources})
target_link_libraries(parsers PUBLIC ZLIB::ZLIB)

foreach(name grids tables faults checkpoint)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE parsers)
endforeach()

set(case_sources case_file document formula formula_operations quantity)
list(TRANSFORM case_sources REPLACE ".+" "${root}/src/models/case/\\0.cpp")
add_library(case_parsers STATIC ${case_sources})
find_package(tomlplusplus REQUIRED)
target_link_libraries(case_parsers PUBLIC parsers tomlplusplus::tomlplusplus)

foreach(name formulas cases)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE case_parsers)
endforeach()
