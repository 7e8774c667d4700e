#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "vision/artifact_store.hpp"
#include "vision/image_dataset.hpp"

namespace boxwood::vision {

/// One table per lower network, with a row per image. Tables are built on demand, on any thread.
struct StackSources {
  std::vector<std::string> names;
  std::function<Table(std::size_t source, const RunContext&)> make_table;
  std::size_t max_columns = 0;
  std::string directory;  ///< of their networks in the store
};

/// One input of the top ensemble: the output for one class of one source's network.
struct StackInput {
  std::size_t source = 0;
  std::size_t output = 0;
};

/// A DIMLP network for each source, and a bagged ensemble over their outputs (Bologna 2023, section 2.3).
struct Stack {
  std::vector<StackInput> inputs;
  Table outputs;  ///< a column for each input, named as in "level2_map17_malignant"
  NetworkPtr top;
};

/// The keys of a stack's networks in the store.
std::string make_lower_network_name(const std::string& directory, std::size_t source);
std::string make_top_network_name(const std::string& directory);

/// Networks already in `store` are not retrained. With two classes, only the second class's output is an input. If the
/// outputs exceed the input limit, each class keeps those with the lowest validation error.
Stack train_stack(const StackSources& sources, const ImageDataset& dataset, ArtifactStore& store, std::uint64_t seed,
                  const RunContext& context);

/// Trains one network on the labels of the training images, with early stopping on the validation images.
NetworkPtr train_lower_network(const Table& table, const ImageDataset& dataset, std::uint64_t seed,
                               const RunContext& context);

/// One output of `network` for each row of `table`. Throws an `InputError` if their features differ.
std::vector<double> compute_output_column(const DimlpEnsemble& network, std::size_t output, const Table& table,
                                          const RunContext& context);

}  // namespace boxwood::vision
