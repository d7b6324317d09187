# The plug-in for MPI is compiled where it runs, so the library holds its source.
set(plugin runtime/transport/plugin)
foreach(file interface.h plugin.c)
  file(READ src/${plugin}/${file} mpi_${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${plugin}/${file})
endforeach()
configure_file(src/${plugin}/sources.hpp.in generated/${plugin}/sources.hpp @ONLY)
set_property(SOURCE src/runtime/transport/library.cpp TARGET_DIRECTORY shoal
             PROPERTY INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
