#pragma once

// The subset of ONNX's protocol buffers that tree ensembles need. Strings are views into the file's bytes.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace boxwood {

enum class OnnxType : std::uint8_t { other = 0, float32 = 1, uint8 = 2, int32 = 6, int64 = 7, float64 = 11 };

/// One value, a list or a tensor.
struct OnnxAttribute {
  std::vector<double> numbers;
  std::vector<std::string_view> strings;
};

struct OnnxNode {
  std::string_view operation;
  std::string_view domain;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::map<std::string_view, OnnxAttribute> attributes;

  /// Empty if absent. A `key` also finds `key_as_tensor`, where doubles are kept.
  [[nodiscard]] const OnnxAttribute& operator[](std::string_view key) const;
};

struct OnnxInput {
  std::string_view name;
  OnnxType type = OnnxType::other;
  std::size_t width = 0;  ///< 0 if the file does not say
};

struct OnnxGraph {
  std::vector<OnnxNode> nodes;  ///< each after those that it reads
  std::vector<OnnxInput> inputs;
  std::map<std::string_view, std::vector<double>> constants;
};

/// Throws an `InputError` for bytes that are truncated or malformed.
OnnxGraph read_onnx_graph(std::string_view bytes);

}  // namespace boxwood
