include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Iconv)
include(${CMAKE_CURRENT_LIST_DIR}/boxwood-targets.cmake)
