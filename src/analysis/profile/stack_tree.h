#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/profile/profile_sum.h"

namespace perfslice {

inline constexpr const char* kOtherCallees = "[other callees]";

// The heaviest contexts of a profile. The rest of each one's callees are merged into one node.
class StackTree {
 public:
  static constexpr uint32_t kOthers = ~0U;  // The function of such a node.

  // `weights` has a number for each context. One that is kept keeps its callers.
  StackTree(const ProfiledCode& code, std::vector<double> weights, size_t most);

  // A parent comes before its children, and the first is the root.
  const std::vector<ProfiledCode::Context>& nodes() const { return nodes_; }
  uint32_t node_of(uint32_t context) const { return node_of_[context]; }
  bool is_whole() const { return is_whole_; }

 private:
  std::vector<ProfiledCode::Context> nodes_{1};
  std::vector<uint32_t> node_of_;
  bool is_whole_ = true;
};

// The stacks of a sum, with their own counts.
struct Stacks {
  // It keeps those that have the largest share of the `key` column, or without one of any.
  Stacks(const ProfileSum& sum, size_t most, std::optional<size_t> key = std::nullopt);

  StackTree tree;
  CountTable counts;  // By node.
};

}  // namespace perfslice
