find_package(doctest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(boxwood_tests ${test_sources})
set_target_properties(boxwood_tests PROPERTIES UNITY_BUILD ${BOXWOOD_UNITY} UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Under Clang 22 and later, doctest would name cases by their lines, which collide within one unit.
target_compile_definitions(boxwood_tests PRIVATE DOCTEST_COUNTER=__COUNTER__)
target_include_directories(boxwood_tests PRIVATE .)
target_link_libraries(boxwood_tests PRIVATE boxwood_commands doctest::doctest)
# The tests' own code is quicker to run unoptimised than to optimise.
target_compile_options(boxwood_tests PRIVATE -O0)
add_test(NAME cpp COMMAND boxwood_tests)
add_test(NAME cpp_baseline_cpu COMMAND boxwood_tests)
set_tests_properties(cpp_baseline_cpu PROPERTIES ENVIRONMENT BOXWOOD_BASELINE_CPU=1)

# A program outside the project finds the installed library, links to it and runs.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component cpp --prefix ${prefix})
add_test(NAME find_package COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/example
  --build-generator ${CMAKE_GENERATOR} --build-makeprogram ${CMAKE_MAKE_PROGRAM}
  --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  --test-command loan_rules ${PROJECT_SOURCE_DIR}/examples/loans.csv)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(find_package PROPERTIES FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "then default")
