#pragma once

namespace boxwood {

/// Whether to run the AVX2 variants of the kernels. Setting the environment variable BOXWOOD_BASELINE_CPU disables
/// them.
bool use_avx2();

#ifdef __x86_64__
namespace detail {
template <class Kernel>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten, gnu::noinline]] auto run_with_avx2(const Kernel& kernel) {
  return kernel();
}
}  // namespace detail
#endif

/// Runs `kernel()`, compiled for the best instruction set that this CPU has.
///
/// Everything the kernel calls is inlined into a dedicated function, so no shared inline function is ever emitted with
/// AVX2 instructions. Fused multiply-add stays disabled, so both variants give bit-identical results.
template <class Kernel>
auto dispatch_simd(const Kernel& kernel) {
#ifdef __x86_64__
  if (use_avx2()) return detail::run_with_avx2(kernel);
#endif
  return kernel();
}

}  // namespace boxwood
