cmake_minimum_required(VERSION 3.21)

file(STRINGS include/boxwood/base/version.hpp version_line REGEX "version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(boxwood VERSION ${version} LANGUAGES CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/boxwood/base/version.hpp)

option(BOXWOOD_PYTHON "Build the Python extension" OFF)
option(BOXWOOD_TESTS "Build the C++ tests" OFF)
option(BOXWOOD_UNITY "Compile each directory as one unit, with a precompiled header: faster from scratch, slower after one edit" ON)
option(BOXWOOD_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)

# Without contraction, a sum has the same bits on every CPU.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 gives the first for ordinary string concatenation, and takes the sources of a unit for headers in the second.
  add_compile_options(-Wno-restrict -Wno-subobject-linkage)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # libstdc++ 12's std::stable_sort calls a function that it deprecates itself.
  add_compile_options(-Wno-deprecated-declarations)
endif()

include(cmake/unity.cmake)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(boxwood STATIC ${library_sources})
add_library(boxwood::boxwood ALIAS boxwood)
target_compile_features(boxwood PUBLIC cxx_std_20)
target_include_directories(boxwood PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)  # the private headers, for the commands, bindings and tests
target_link_libraries(boxwood
  PUBLIC Threads::Threads Iconv::Iconv
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:Boost::headers>)
compile_by_directory(boxwood)
precompile_standard_headers(boxwood)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(boxwood_commands STATIC ${command_sources})
target_link_libraries(boxwood_commands PUBLIC boxwood PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
compile_by_directory(boxwood_commands)
# Parsing arguments is never hot, and optimising the parser takes longer than compiling any other file.
set_source_files_properties(src/cli/cli.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(boxwood_cli src/cli/main.cpp)
set_target_properties(boxwood_cli PROPERTIES OUTPUT_NAME boxwood)
target_link_libraries(boxwood_cli PRIVATE boxwood_commands)

include(cmake/embed.cmake)
include(cmake/install.cmake)
if(BOXWOOD_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(BOXWOOD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(BOXWOOD_SANITIZE)
  include(cmake/sanitize.cmake)
endif()
