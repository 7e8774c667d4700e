# Makes the pages' HTML, CSS and scripts part of the library, as `embedded_file` in report/html/page.hpp.
set(formats ${PROJECT_SOURCE_DIR}/src/report/html)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS ${formats}/*.html ${formats}/*.css ${formats}/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(embedded_cases "")
foreach(path IN LISTS page_files)
  get_filename_component(name ${path} NAME)
  file(READ ${path} content)
  string(APPEND embedded_cases "  if (name == \"${name}\") return R\"embedded(${content})embedded\";\n")
endforeach()

file(CONFIGURE OUTPUT embedded_files.cpp @ONLY CONTENT [[
#include <stdexcept>

#include "report/html/page.hpp"

std::string_view boxwood::embedded_file(std::string_view name) {
@embedded_cases@
  throw std::logic_error("no file " + std::string(name) + " is embedded");
}
]])
target_sources(boxwood PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
