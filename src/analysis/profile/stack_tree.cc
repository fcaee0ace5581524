#include "analysis/profile/stack_tree.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace perfslice {
namespace {

std::vector<double> shares_of(const ProfileSum& sum, std::optional<size_t> key) {
  std::vector<double> shares(sum.contexts().size());
  for (size_t context = 0; context < shares.size(); ++context) {
    for (size_t column = 0; column < sum.total().size(); ++column) {
      if (column != key.value_or(column)) continue;
      shares[context] += static_cast<double>(sum.contexts()[context][column]) /
                         static_cast<double>(std::max<uint64_t>(sum.total()[column], 1));
    }
  }
  return shares;
}

}  // namespace

StackTree::StackTree(const ProfiledCode& code, std::vector<double> weights, size_t most)
    : node_of_(weights.size()) {
  for (size_t context = weights.size(); context-- > 1;)
    weights[code.contexts[context].parent] += weights[context];
  double too_light = 0;
  if (weights.size() > most + 1) {
    std::vector<double> ranked = weights;
    std::ranges::nth_element(ranked, ranked.begin() + static_cast<ptrdiff_t>(most + 1),
                             std::greater());
    too_light = ranked[most + 1];
  }
  std::vector<uint32_t> others(1);  // For each node, the child that takes the rest.
  const auto add = [&](uint32_t parent, uint32_t function) {
    nodes_.push_back({parent, function});
    others.push_back(function == kOthers ? nodes_.size() - 1 : 0);
    return static_cast<uint32_t>(nodes_.size() - 1);
  };
  for (size_t context = 1; context < weights.size(); ++context) {
    const uint32_t parent = node_of_[code.contexts[context].parent];
    if (weights[context] > too_light) {
      node_of_[context] = add(parent, code.contexts[context].function);
    } else if (weights[context] != 0) {
      const uint32_t rest = others[parent] != 0 ? others[parent] : add(parent, kOthers);
      node_of_[context] = others[parent] = rest;
      is_whole_ = false;
    }
  }
}

Stacks::Stacks(const ProfileSum& sum, size_t most, std::optional<size_t> key)
    : tree(sum.code(), shares_of(sum, key), most), counts(sum.code().width()) {
  counts.grow_to(tree.nodes().size());
  for (uint32_t context = 0; context < sum.contexts().size(); ++context)
    add_counts(sum.contexts()[context], counts[tree.node_of(context)]);
}

}  // namespace perfslice
