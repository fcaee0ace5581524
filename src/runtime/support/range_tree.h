#pragma once

#include <cstdint>
#include <utility>

#include "runtime/support/address.h"
#include "runtime/support/arena.h"

namespace perfslice::runtime {

// Ranges that do not overlap, in order. A Node has a `range`, and `left` and `right` pointers that
// belong to the tree; the caller owns it, and may change its range as long as the order stays.
//
// It is a treap, so each operation takes logarithmic time.
template <typename Node>
class RangeTree {
 public:
  // The lowest that overlaps `range`, or null.
  Node* first_in(Range range) const {
    Node* found = nullptr;
    for (Node* node = root_; node != nullptr;) {
      if (node->range.end > range.begin) found = node;
      node = node->range.end > range.begin ? node->left : node->right;
    }
    return found != nullptr && found->range.begin < range.end && range.begin < range.end ? found
                                                                                         : nullptr;
  }
  Node* at(uint64_t address) const { return first_in({address, address + 1}); }

  // Calls `visit` with each node that overlaps `range`, and the overlap. It may change the tree.
  template <typename Visit>
  void for_each_in(Range range, Visit visit) const {
    while (Node* node = first_in(range)) {
      const Range overlap = range.overlap_with(node->range);
      visit(*node, overlap);
      range.begin = overlap.end;
    }
  }

  void insert(Node& added) {
    Node** link = &root_;
    while (*link != nullptr && priority(**link) > priority(added)) link = &toward(added, **link);
    Node** lower = &added.left;
    Node** higher = &added.right;
    for (Node* node = *link; node != nullptr; node = toward(added, *node)) {
      Node**& side = node->range.begin < added.range.begin ? lower : higher;
      *side = node;
      side = &toward(added, *node);
    }
    *lower = *higher = nullptr;
    *link = &added;
  }

  void erase(Node& removed) {
    Node** link = &root_;
    while (*link != &removed) link = &toward(removed, **link);
    Node* lower = removed.left;
    Node* higher = removed.right;
    while (lower != nullptr && higher != nullptr) {
      Node*& side = priority(*lower) > priority(*higher) ? lower : higher;
      *link = side;
      link = &toward(removed, *side);
      side = *link;
    }
    *link = lower != nullptr ? lower : higher;
  }

 private:
  static uint64_t priority(const Node& node) {
    const uint64_t spread = address_of(&node) * 0x9e37'79b9'7f4a'7c15;
    return (spread ^ spread >> 32) * 0xbf58'476d'1ce4'e5b9;
  }
  static Node*& toward(const Node& goal, Node& from) {
    return goal.range.begin < from.range.begin ? from.left : from.right;
  }

  Node* root_ = nullptr;
};

// Nodes from an arena, which are used again once they are given back.
template <typename Node>
class NodePool {
 public:
  bool has(size_t count, const Arena& arena) const {
    return spare_count_ + arena.room() / (2 * sizeof(Node)) >= count;
  }
  Node& take(Arena& arena) {
    if (spare_ == nullptr) return arena.take<Node>();
    --spare_count_;
    return *std::exchange(spare_, spare_->left);
  }
  void give_back(Node& node) {
    node.left = std::exchange(spare_, &node);
    ++spare_count_;
  }

 private:
  Node* spare_ = nullptr;
  size_t spare_count_ = 0;
};

}  // namespace perfslice::runtime
