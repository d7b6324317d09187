# Grids, files and models: everything that needs more libraries than the core.
option(SHOAL_GDAL "Read coordinate systems, GeoTIFF and other rasters through GDAL, if it is installed" ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(NETCDF REQUIRED netcdf)
pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo-ft fontconfig)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(tomlplusplus REQUIRED)

file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS grid/*.cpp solvers/*.cpp io/*.cpp report/*.cpp models/*.cpp)
list(FILTER model_sources EXCLUDE REGEX "/io/raster/gdal/[^/]*$")
add_library(shoal_models ${model_sources})
add_library(shoal::models ALIAS shoal_models)
set_target_properties(shoal_models PROPERTIES EXPORT_NAME models)
target_include_directories(shoal_models PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(shoal_models
  PUBLIC shoal::shoal
  PRIVATE fmt::fmt Threads::Threads PkgConfig::CAIRO PNG::PNG ZLIB::ZLIB
          tomlplusplus::tomlplusplus $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ${CMAKE_DL_LIBS})

# The report's page is kept in files of its own languages, and compiled in.
foreach(kind html css js)
  file(READ report/page/report.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/report.${kind})
endforeach()
configure_file(report/page/sources.hpp.in generated/report/page/sources.hpp @ONLY)

# `loader` opens the library at run time, by the name that stays the same across its patch releases.
function(shoal_load_at_run_time loader definition library)
  file(REAL_PATH ${library} file)
  string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" file ${file})
  set_source_files_properties(${loader} PROPERTIES COMPILE_DEFINITIONS ${definition}="${file}")
endfunction()

if(SHOAL_GDAL)
  find_package(GDAL MODULE)
endif()
if(SHOAL_GDAL AND GDAL_FOUND)
  file(GLOB gdal_sources CONFIGURE_DEPENDS io/raster/gdal/*.cpp)
  list(FILTER gdal_sources EXCLUDE REGEX "/absent.cpp$")
  target_sources(shoal_models PRIVATE ${gdal_sources})
  target_include_directories(shoal_models SYSTEM PRIVATE ${GDAL_INCLUDE_DIRS})
  shoal_load_at_run_time(io/raster/gdal/library.cpp SHOAL_GDAL_LIBRARY ${GDAL_LIBRARY})
else()
  target_sources(shoal_models PRIVATE io/raster/gdal/absent.cpp)
endif()

target_include_directories(shoal_models SYSTEM PRIVATE ${NETCDF_INCLUDE_DIRS})
list(GET NETCDF_LINK_LIBRARIES 0 netcdf_library)
shoal_load_at_run_time(io/netcdf_library.cpp SHOAL_NETCDF_LIBRARY ${netcdf_library})
