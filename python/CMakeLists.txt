# From Python 3.12 on, a wheel keeps to the stable ABI and so serves later versions too.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(shoal_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS native/module.cpp native/errors.cpp native/gil.cpp
                    native/devices.cpp native/arrays.cpp native/programs.cpp native/dlpack.cpp native/gradients.cpp
                    native/queue/fourier.cpp native/queue/functions.cpp native/queue/layout.cpp native/queue/marked.cpp
                    native/queue/numpy_values.cpp native/queue/operators.cpp native/queue/subscripts.cpp)
shoal_copies_small_structs(native/queue/operators.cpp native/queue/subscripts.cpp)
# The project's warnings are not for nanobind's own sources.
get_target_property(nanobind_library shoal_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)

set(package ${CMAKE_CURRENT_BINARY_DIR}/shoal)
set_target_properties(shoal_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(shoal_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shoal_python PRIVATE shoal::shoal fmt::fmt)
# Other modules in the process may have libraries of the same names.
target_link_options(shoal_python PRIVATE LINKER:--exclude-libs,ALL)
set_property(SOURCE native/module.cpp PROPERTY COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")
if(SHOAL_MODELS)
  target_sources(shoal_python PRIVATE native/models.cpp native/shallow_water.cpp)
  target_link_libraries(shoal_python PRIVATE shoal::models)
  set_property(SOURCE native/module.cpp APPEND PROPERTY COMPILE_DEFINITIONS SHOAL_MODELS)
endif()

if(SKBUILD)
  install(TARGETS shoal_python DESTINATION shoal)
  if(SHOAL_MODELS)
    install(TARGETS shoal_cli DESTINATION shoal)
    install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME shoal)
    install(DIRECTORY ../examples DESTINATION ${SKBUILD_DATA_DIR}/share/shoal
            PATTERN CMakeLists.txt EXCLUDE PATTERN *.cpp EXCLUDE PATTERN output EXCLUDE)
  endif()
else()
  # With these links, the package can be imported from the build folder.
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shoal shoal/*.py)
  file(MAKE_DIRECTORY ${package}/numpy)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shoal/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()
