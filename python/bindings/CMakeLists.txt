find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core STABLE_ABI NB_STATIC NOSTRIP NB_SUPPRESS_WARNINGS ${binding_sources})
compile_by_directory(_core)
target_link_libraries(_core PRIVATE boxwood_commands nlohmann_json::nlohmann_json)
install(TARGETS _core LIBRARY DESTINATION boxwood COMPONENT python)
