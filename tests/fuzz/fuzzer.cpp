// The libFuzzer entry points. The build defines FUZZ_TARGET as one of the functions of targets.hpp.

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <stdexcept>

#include "mutations.hpp"
#include "targets.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

/// At the CPU time limit (SIGXCPU), makes libFuzzer exit gracefully, as it does at its wall-clock limit.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  std::signal(SIGXCPU, [](int /*signal*/) { std::raise(SIGUSR1); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  const auto mutation = boxwood::fuzz::mutate_input({reinterpret_cast<const char*>(data), size}, seed);
  if (!mutation || mutation->size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  return mutation->copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::clock_t start = std::clock();
  boxwood::fuzz::FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  if (std::clock() - start > 20 * CLOCKS_PER_SEC) throw std::logic_error("this input takes over 20 s of CPU time");
  return 0;
}
