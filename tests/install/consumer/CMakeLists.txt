cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(shoal 0.1 REQUIRED ${PARTS})

add_executable(consumer main.cpp)
if(PARTS)
  # All of it, so that a library missing from the package shows whichever file needs it.
  target_link_libraries(consumer PRIVATE -Wl,--whole-archive $<TARGET_FILE:shoal::models> -Wl,--no-whole-archive
                                         shoal::models)
else()
  target_link_libraries(consumer PRIVATE shoal::shoal)
endif()
