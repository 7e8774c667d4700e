// tests/python/table_io/test_arrow.py compares all types with pyarrow. These buffers have no padding, so the sanitizers
// detect out-of-bounds reads.

#include <doctest/doctest.h>

#include <array>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "table_io/arrow/arrow_column.hpp"

using namespace boxwood;

namespace {

std::vector<std::string> read_arrow_strings(const char* format, std::size_t length, std::vector<const void*> buffers) {
  struct StreamState {
    arrow::Schema schema;
    arrow::Array array;
  } state{{.format = format},
          {.length = static_cast<std::int64_t>(length),
           .n_buffers = std::ssize(buffers),
           .buffers = buffers.data(),
           .release = [](arrow::Array* array) { array->release = nullptr; }}};
  arrow::ArrayStream stream{.get_schema =
                                [](arrow::ArrayStream* self, arrow::Schema* schema) {
                                  *schema = static_cast<StreamState*>(self->private_data)->schema;
                                  return 0;
                                },
                            .get_next =
                                [](arrow::ArrayStream* self, arrow::Array* array) {
                                  *array = std::exchange(static_cast<StreamState*>(self->private_data)->array, {});
                                  return 0;
                                },
                            .private_data = &state};
  const arrow::ImportedColumn column = arrow::read_column("a", stream).value();
  std::vector<std::string> texts;
  for (const double code : column.values.values())
    texts.push_back(column.feature.levels.at(static_cast<std::size_t>(code)));
  return texts;
}

}  // namespace

TEST_CASE("Arrow strings of any length are read within the bounds of their buffer") {
  for (std::size_t last = 0; last < 20; ++last) {
    const std::vector<std::string> texts{"a text of 18 bytes", "b", std::string(last, 'c')};
    const std::string joined = texts[0] + texts[1] + texts[2];
    const std::vector<char> bytes(joined.begin(), joined.end());
    const std::vector<std::int32_t> offsets{0, 18, 19, static_cast<std::int32_t>(bytes.size())};
    CHECK(read_arrow_strings("u", texts.size(), {nullptr, offsets.data(), bytes.data()}) == texts);

    std::vector<std::array<std::int32_t, 4>> views(texts.size());
    for (std::size_t index = 0; index < views.size(); ++index) {
      const std::size_t size = texts[index].size();
      views[index] = {static_cast<std::int32_t>(size), 0, 0, size > 12 ? offsets[index] : 0};
      std::memcpy(&views[index][1], texts[index].data(), size > 12 ? 4 : size);
    }
    const std::int64_t byte_count = std::ssize(bytes);
    CHECK(read_arrow_strings("vu", texts.size(), {nullptr, views.data(), bytes.data(), &byte_count}) == texts);
  }
}
