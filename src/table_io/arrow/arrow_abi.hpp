#pragma once

// The structures of Apache Arrow's C data and stream interfaces. Their layout is fixed by its specification, so that
// programs can pass columns to each other without sharing a library.

#include <cstdint>

namespace boxwood::arrow {

struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* private_data;
};

struct Array {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  Array** children;
  Array* dictionary;
  void (*release)(Array*);
  void* private_data;
};

struct ArrayStream {
  int (*get_schema)(ArrayStream*, Schema*);
  int (*get_next)(ArrayStream*, Array*);
  const char* (*get_last_error)(ArrayStream*);
  void (*release)(ArrayStream*);
  void* private_data;
};

}  // namespace boxwood::arrow
