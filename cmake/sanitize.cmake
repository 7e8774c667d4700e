# BOXWOOD_SANITIZE is ON (address and undefined behaviour), "threads", or "fuzz" (as ON, with the fuzzers of tests/fuzz).
function(sanitize target)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  if(BOXWOOD_SANITIZE STREQUAL "threads")
    set(sanitizers -fsanitize=thread)
  endif()
  # Any finding ends the program, so that a test cannot pass in spite of one.
  target_compile_options(${target} PUBLIC ${sanitizers} -fno-sanitize-recover=all -g1 -fno-omit-frame-pointer)
  target_compile_definitions(${target} PUBLIC _GLIBCXX_ASSERTIONS)
  target_link_options(${target} PUBLIC ${sanitizers})
endfunction()

sanitize(boxwood)
if(BOXWOOD_SANITIZE STREQUAL "fuzz")
  add_subdirectory(tests/fuzz)
endif()
