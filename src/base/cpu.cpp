#include "base/cpu.hpp"

#include <cstdlib>

namespace boxwood {

bool use_avx2() {
#ifdef __x86_64__
  static const bool is_enabled = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                                 std::getenv("BOXWOOD_BASELINE_CPU") == nullptr;
  return is_enabled;
#else
  return false;
#endif
}

}  // namespace boxwood
