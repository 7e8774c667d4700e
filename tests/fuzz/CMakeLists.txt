target_compile_options(boxwood PRIVATE -fsanitize=fuzzer-no-link
  -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unguided.txt)

add_library(fuzzed STATIC targets.cpp table_targets.cpp)
target_link_libraries(fuzzed PUBLIC boxwood)
target_compile_options(fuzzed PRIVATE -fsanitize=fuzzer-no-link)

add_library(mutations STATIC mutations.cpp)
target_compile_features(mutations PRIVATE cxx_std_20)
target_link_libraries(mutations PRIVATE nlohmann_json::nlohmann_json)

foreach(target IN ITEMS lightgbm onnx json rule_text csv arff)
  add_executable(fuzz_${target} fuzzer.cpp)
  target_compile_definitions(fuzz_${target} PRIVATE FUZZ_TARGET=try_${target})
  target_link_libraries(fuzz_${target} PRIVATE fuzzed mutations)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
endforeach()
