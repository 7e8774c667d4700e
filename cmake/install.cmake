# The component `cpp`: the executable, and the library with its public headers and the files that find_package reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cpp)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/boxwood)

install(TARGETS boxwood_cli)
install(TARGETS boxwood EXPORT boxwood-targets)
install(DIRECTORY include/boxwood DESTINATION include)
install(EXPORT boxwood-targets NAMESPACE boxwood:: DESTINATION ${package_directory})
write_basic_package_version_file(boxwood-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/boxwood-config.cmake ${PROJECT_BINARY_DIR}/boxwood-config-version.cmake
        DESTINATION ${package_directory})
