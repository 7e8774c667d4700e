#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "boxwood/base/error.hpp"

// An accumulator aggregates a range of rows and can be merged with the accumulator of the following rows. Accumulators
// are integers, vectors and maps of accumulators, types with a `merge` method, and structs that list accumulator
// members in `static auto members(auto& self)`. Merging two strings keeps the first non-empty one.

namespace boxwood {

struct MinAccumulator {
  double value = std::numeric_limits<double>::infinity();
  void merge(const MinAccumulator& other) { value = std::min(value, other.value); }
};

struct MaxAccumulator {
  double value = -std::numeric_limits<double>::infinity();
  void merge(const MaxAccumulator& other) { value = std::max(value, other.value); }
};

template <class Accumulator>
void merge_accumulators(Accumulator& accumulator, const Accumulator& source);

template <class Accumulator>
void merge_members(Accumulator& accumulator, const Accumulator& source) {
  const auto target_members = Accumulator::members(accumulator);
  const auto source_members = Accumulator::members(source);
  [&]<std::size_t... index>(std::index_sequence<index...>) {
    (merge_accumulators(std::get<index>(target_members), std::get<index>(source_members)), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(target_members)>>{});
}

template <class Accumulator>
void merge_accumulators(Accumulator& accumulator, const Accumulator& source) {
  if constexpr (std::is_integral_v<Accumulator>) {
    accumulator += source;
  } else if constexpr (std::is_same_v<Accumulator, std::string>) {
    if (accumulator.empty()) accumulator = source;
  } else if constexpr (requires { typename Accumulator::mapped_type; }) {
    for (const auto& [key, value] : source) merge_accumulators(accumulator[key], value);
  } else if constexpr (requires { typename Accumulator::value_type; }) {
    if (accumulator.size() < source.size()) accumulator.resize(source.size());
    for (std::size_t index = 0; index < source.size(); ++index) merge_accumulators(accumulator[index], source[index]);
  } else if constexpr (requires { accumulator.merge(source); }) {
    accumulator.merge(source);
  } else {
    merge_members(accumulator, source);
  }
}

/// Appends `accumulator` to `bytes` for another process of the same build. The encoding is not a stable file format.
template <class Accumulator>
void serialize(std::string& bytes, const Accumulator& accumulator) {
  if constexpr (requires { typename Accumulator::first_type; }) {
    serialize(bytes, accumulator.first);
    serialize(bytes, accumulator.second);
  } else if constexpr (std::is_trivially_copyable_v<Accumulator>) {
    bytes.append(reinterpret_cast<const char*>(&accumulator), sizeof accumulator);
  } else if constexpr (requires { typename Accumulator::value_type; }) {
    serialize(bytes, accumulator.size());
    for (const auto& item : accumulator) serialize(bytes, item);
  } else {
    std::apply([&](const auto&... member) { (serialize(bytes, member), ...); }, Accumulator::members(accumulator));
  }
}

/// Consumes the output of `serialize` from the front of `bytes`. `accumulator` must be empty.
template <class Accumulator>
void deserialize(std::string_view& bytes, Accumulator& accumulator) {
  if constexpr (std::is_trivially_copyable_v<Accumulator>) {
    if (bytes.size() < sizeof accumulator)
      throw InputError("a worker's result is corrupt, or from another version of boxwood");
    std::memcpy(static_cast<void*>(&accumulator), bytes.data(), sizeof accumulator);
    bytes.remove_prefix(sizeof accumulator);
  } else if constexpr (requires { typename Accumulator::value_type; }) {
    std::size_t size = 0;
    for (deserialize(bytes, size); size > 0; --size) {
      if constexpr (requires { typename Accumulator::mapped_type; }) {
        typename Accumulator::key_type key{};
        deserialize(bytes, key);
        deserialize(bytes, accumulator[key]);
      } else {
        accumulator.push_back({});
        deserialize(bytes, accumulator.back());
      }
    }
  } else {
    std::apply([&](auto&... member) { (deserialize(bytes, member), ...); }, Accumulator::members(accumulator));
  }
}

}  // namespace boxwood
