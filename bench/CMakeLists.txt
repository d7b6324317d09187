find_package(CLI11 REQUIRED)

# The plain baselines travel as text, and are compiled on the machine that runs them.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS plain/loops.cpp plain/kernels.cu)
file(READ plain/loops.cpp plain_loops)
file(READ plain/kernels.cu plain_kernels)
configure_file(plain_sources.cpp.in plain_sources.cpp @ONLY)

file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp workloads/*.cpp)
list(REMOVE_ITEM bench_sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp ${CMAKE_CURRENT_SOURCE_DIR}/ranks.cpp)
add_library(shoal_workloads STATIC ${bench_sources} ${CMAKE_CURRENT_BINARY_DIR}/plain_sources.cpp)
target_include_directories(shoal_workloads PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shoal_workloads PUBLIC shoal PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# `shoal bench` alone, for a build without the models.
add_executable(shoal_bench EXCLUDE_FROM_ALL main.cpp)
set_target_properties(shoal_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(shoal_bench PRIVATE shoal_workloads CLI11::CLI11)
# Their libraries are slow to optimise, and nothing in them is timed.
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(shoal_ranks ranks.cpp)
set_target_properties(shoal_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(shoal_ranks PRIVATE shoal_workloads fmt::fmt)
