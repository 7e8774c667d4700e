#include "importers/onnx_graph.hpp"

#include <bit>
#include <utility>

#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };

std::string_view read_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) throw InputError("it is truncated");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::uint64_t read_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(read_bytes(bytes, 1)[0]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw InputError("a varint exceeds 10 bytes");
}

std::uint64_t read_little_endian(std::string_view& bytes, std::size_t size) {
  std::uint64_t value = 0;
  unsigned shift = 0;
  for (const char byte : read_bytes(bytes, size)) {
    value |= std::uint64_t{static_cast<std::uint8_t>(byte)} << std::exchange(shift, shift + 8);
  }
  return value;
}

/// Calls `visit(number, bytes)` for each field of a message. A scalar comes as its own bytes, which are just what a
/// packed list of one such scalar would be.
template <class Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  while (!message.empty()) {
    const std::uint64_t tag = read_varint(message);
    const auto wire = static_cast<WireType>(tag & 7U);
    std::uint64_t size = wire == WireType::fixed64 ? 8 : 4;
    if (wire == WireType::varint) {
      std::string_view rest = message;
      read_varint(rest);
      size = message.size() - rest.size();
    } else if (wire == WireType::length_delimited) {
      size = read_varint(message);
    } else if (wire != WireType::fixed64 && wire != WireType::fixed32) {
      throw InputError("invalid protobuf wire type " + std::to_string(tag & 7U));
    }
    visit(tag >> 3U, read_bytes(message, size));
  }
}

/// The last field with this number, or an empty view.
std::string_view find_field(std::string_view message, std::uint64_t field_number) {
  std::string_view found;
  for_each_field(message, [&](std::uint64_t number, std::string_view bytes) {
    if (number == field_number) found = bytes;
  });
  return found;
}

std::uint64_t decode_integer(std::string_view bytes) { return bytes.empty() ? 0 : read_varint(bytes); }

OnnxType decode_type(std::string_view bytes) {
  const std::uint64_t code = decode_integer(bytes);
  for (const OnnxType type :
       {OnnxType::float32, OnnxType::uint8, OnnxType::int32, OnnxType::int64, OnnxType::float64}) {
    if (code == static_cast<std::uint64_t>(type)) return type;
  }
  return OnnxType::other;
}

void append_varints(std::vector<double>& numbers, std::string_view bytes) {
  while (!bytes.empty()) numbers.push_back(static_cast<double>(static_cast<std::int64_t>(read_varint(bytes))));
}

void append_fixed(std::vector<double>& numbers, std::string_view bytes, OnnxType type) {
  while (!bytes.empty() && type != OnnxType::other) {
    const bool is_64_bit = type == OnnxType::float64 || type == OnnxType::int64;
    const std::uint64_t bits = read_little_endian(bytes, type == OnnxType::uint8 ? 1 : is_64_bit ? 8 : 4);
    if (type == OnnxType::float64) {
      numbers.push_back(std::bit_cast<double>(bits));
    } else if (type == OnnxType::float32) {
      numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    } else {
      numbers.push_back(is_64_bit ? static_cast<double>(static_cast<std::int64_t>(bits))
                                  : static_cast<std::int32_t>(bits));
    }
  }
}

// The numbers of the fields below are those of onnx.proto.

std::vector<double> read_tensor(std::string_view message) {
  const OnnxType type = decode_type(find_field(message, 2));
  std::vector<double> numbers;
  for_each_field(message, [&](std::uint64_t number, std::string_view bytes) {
    if (number == 4) append_fixed(numbers, bytes, OnnxType::float32);
    if (number == 10) append_fixed(numbers, bytes, OnnxType::float64);
    if (number == 9) append_fixed(numbers, bytes, type);
    if ((number == 5 || number == 7) && type != OnnxType::other) append_varints(numbers, bytes);
  });
  return numbers;
}

void read_attribute(std::string_view message, OnnxNode& node) {
  std::string_view name;
  OnnxAttribute attribute;
  for_each_field(message, [&](std::uint64_t number, std::string_view bytes) {
    if (number == 1) name = bytes;
    if (number == 2 || number == 7) append_fixed(attribute.numbers, bytes, OnnxType::float32);
    if (number == 3 || number == 8) append_varints(attribute.numbers, bytes);
    if (number == 4 || number == 9) attribute.strings.push_back(bytes);
    if (number == 5) attribute.numbers = read_tensor(bytes);
  });
  constexpr std::string_view suffix = "_as_tensor";
  if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  OnnxAttribute& stored = node.attributes[name];
  if (!attribute.numbers.empty() || !attribute.strings.empty()) stored = std::move(attribute);
}

OnnxNode read_node(std::string_view message) {
  OnnxNode node;
  for_each_field(message, [&](std::uint64_t number, std::string_view bytes) {
    if (number == 1) node.inputs.push_back(bytes);
    if (number == 2) node.outputs.push_back(bytes);
    if (number == 4) node.operation = bytes;
    if (number == 5) read_attribute(bytes, node);
    if (number == 7) node.domain = bytes;
  });
  if (node.outputs.empty()) throw InputError("an operator has no output");
  return node;
}

OnnxInput read_input(std::string_view message) {
  const std::string_view tensor = find_field(find_field(message, 2), 1);
  const std::string_view last_dimension = find_field(find_field(tensor, 2), 1);
  return {find_field(message, 1), decode_type(find_field(tensor, 1)), decode_integer(find_field(last_dimension, 1))};
}

}  // namespace

const OnnxAttribute& OnnxNode::operator[](std::string_view key) const {
  static const OnnxAttribute absent;
  const auto found = attributes.find(key);
  return found == attributes.end() ? absent : found->second;
}

OnnxGraph read_onnx_graph(std::string_view bytes) {
  const std::string_view message = find_field(bytes, 7);
  if (message.empty()) throw InputError("it is truncated, or has no graph");
  OnnxGraph graph;
  for_each_field(message, [&](std::uint64_t number, std::string_view field) {
    if (number == 1) graph.nodes.push_back(read_node(field));
    if (number == 5) graph.constants[find_field(field, 8)] = read_tensor(field);
    if (number == 11) graph.inputs.push_back(read_input(field));
  });
  std::erase_if(graph.nodes, [&](const OnnxNode& node) {
    if (node.operation != "Constant" || node["value"].numbers.empty()) return false;
    graph.constants[node.outputs.front()] = node["value"].numbers;
    return true;
  });
  std::erase_if(graph.inputs, [&](const OnnxInput& input) { return graph.constants.contains(input.name); });
  return graph;
}

}  // namespace boxwood
