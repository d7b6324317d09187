set(core_layers support ir transform schedule emit runtime execute lower array measure)
list(TRANSFORM core_layers APPEND "/*.cpp")
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${core_layers})

add_library(shoal ${core_sources})
set_source_files_properties(array/queue/kernels.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS
                            "-fopenmp-simd;-fno-math-errno;-fno-trapping-math")
shoal_copies_small_structs(array/queue/operations.cpp array/queue/queue.cpp array/queue/submit.cpp array/queue/ufuncs.cpp)
add_library(shoal::shoal ALIAS shoal)
target_compile_features(shoal PUBLIC cxx_std_20)
target_include_directories(shoal
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(shoal SYSTEM PRIVATE ${OPENCL_HEADERS})
target_link_libraries(shoal PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                                    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Only this level unrolls the transposes around each transform.
set_source_files_properties(runtime/fft/lines.cpp runtime/fft/lines_avx2.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-idirafter${POCKETFFT_HEADERS}" SKIP_PRECOMPILE_HEADERS ON)

if(SHOAL_MODELS)
  include(models.cmake)
endif()
