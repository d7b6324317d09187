find_package(CLI11 REQUIRED)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(shoal_cli ${cli_sources})
set_target_properties(shoal_cli PROPERTIES OUTPUT_NAME shoal RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(shoal_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shoal_cli PRIVATE shoal::models shoal_workloads CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Parsing a command line takes no time; optimising the parser does.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")
