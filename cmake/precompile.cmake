# Parsing the standard library and GoogleTest is about half of a sanitized build.
set(standard_headers <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional>
    <ranges> <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)

foreach(target shoal shoal_models shoal_workloads)
  if(TARGET ${target})
    target_precompile_headers(${target} PRIVATE ${standard_headers})
  endif()
endforeach()

# This has an optimisation level of its own.
if(SHOAL_MODELS)
  set_source_files_properties(bench/report.cpp DIRECTORY bench PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()

if(SHOAL_TESTS)
  target_precompile_headers(test_runtime PRIVATE ${standard_headers} <gmock/gmock.h>)
  get_property(test_targets DIRECTORY tests PROPERTY BUILDSYSTEM_TARGETS)
  list(FILTER test_targets INCLUDE REGEX "^test_")
  list(REMOVE_ITEM test_targets test_runtime)
  foreach(target ${test_targets})
    target_precompile_headers(${target} REUSE_FROM test_runtime)
  endforeach()
endif()
