set(core_layers support ir transform schedule emit runtime execute lower array measure)
list(TRANSFORM core_layers APPEND "/*.cpp")
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${core_layers})
# The core stays free of the GPL, so the transforms, which need FFTW, go with the models.
file(GLOB fft_sources CONFIGURE_DEPENDS runtime/fft/*.cpp array/fourier.cpp)
list(REMOVE_ITEM core_sources ${fft_sources})

add_library(shoal ${core_sources})
add_library(shoal::shoal ALIAS shoal)
target_compile_features(shoal PUBLIC cxx_std_20)
target_include_directories(shoal
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(shoal SYSTEM PRIVATE ${OPENCL_HEADERS})
target_link_libraries(shoal PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                                    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(SHOAL_MODELS)
  include(models.cmake)
endif()
