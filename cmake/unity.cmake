# Compiles the target's sources one directory to a unit, so that headers are parsed and templates instantiated once for
# all of them. Names in the unnamed namespaces of a directory's files must therefore differ.
function(compile_by_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BOXWOOD_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Parsing these takes as long as compiling a small unit. A file-by-file build omits them, so that it checks includes.
function(precompile_standard_headers target)
  if(BOXWOOD_UNITY)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <bit> <charconv> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric>
      <optional> <ranges> <set> <span> <string> <unordered_map> <unordered_set> <variant> <vector>)
  endif()
endfunction()
