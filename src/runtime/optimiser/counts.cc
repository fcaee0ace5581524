// Chooses how much is deferred at the start and the end of each node.
//
// A node adds to the counter unless the two differ by its own counts, and an edge does unless its
// two ends are equal. Those wishes cannot all be met, since they form cycles. As in Ball and
// Larus's edge profiling, the hottest are met first, and only what lies off that spanning tree has
// an addition.
#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "runtime/optimiser/graph.h"
#include "runtime/translator/code_analysis.h"

namespace perfslice::runtime {
namespace {

// The start or the end of a node, or kNothingDeferred.
using Point = uint16_t;
constexpr Point kNothingDeferred = 2 * kMostNodes;
Point start_of(NodeIndex node) { return 2 * node; }
Point end_of(NodeIndex node) { return 2 * node + 1; }

// That `more` more be deferred at `to` than at `from`.
struct Wish {
  uint64_t cost;  // Of the addition that is needed otherwise.
  Point from;
  Point to;
  int32_t more;
};

// Sets of points whose differences have been settled.
class Differences {
 public:
  void reset(Point point) { links_[point] = {point, 0}; }
  void settle_if_free(const Wish& wish) {
    const Link from = find(wish.from);
    const Link to = find(wish.to);
    if (from.parent != to.parent)
      links_[to.parent] = {from.parent, from.more + wish.more - to.more};
  }
  int32_t deferred_at(Point point) { return find(point).more - find(kNothingDeferred).more; }

 private:
  struct Link {
    Point parent;
    int32_t more;
  };

  Link find(Point point) {
    Link& link = links_[point];
    while (links_[link.parent].parent != link.parent) {
      link = {links_[link.parent].parent, link.more + links_[link.parent].more};
    }
    return link;
  }

  std::array<Link, kNothingDeferred + 1> links_ = {};
};

int32_t counts_of(const Graph& graph, const Node& node) {
  int32_t step = node.size << graph.plan->instruction_shift();
  for (const DecodedInstruction& instruction : graph.code_of(node)) {
    step += (instruction.form.events & graph.plan->packed) != 0 ? 1 : 0;
  }
  return step;
}

}  // namespace

void place_counts(Graph& graph, int32_t entry_deferred) {
  // Roughly in instructions: fetching the counter from the Context, and jumping to an addition and
  // back.
  constexpr uint64_t kSwapCost = 5;
  constexpr uint64_t kAdditionDetourCost = 8;
  static constinit SmallVector<Wish, 4 * kMostNodes + 1> wishes;
  static constinit Differences differences;
  wishes.clear();
  differences.reset(kNothingDeferred);
  wishes.push_back({Graph::kEntryWeight, kNothingDeferred, start_of(Graph::kRoot), entry_deferred});

  for (const NodeIndex index : graph.order) {
    const Node& node = graph.nodes[index];
    differences.reset(start_of(index));
    differences.reset(end_of(index));
    if (node.goes_out() || !graph.may(wire::kEdgeCounting)) {
      differences.settle_if_free({0, kNothingDeferred, end_of(index), 0});
    } else if (node.checks && !graph.plan->checks_roughly) {
      wishes.push_back({node.weight, kNothingDeferred, end_of(index), 0});
    }
    // A check adds at no further cost.
    const bool swaps =
        node.registers.program_r11 && !node.goes_out() && graph.dead_flags_in(node) == kNoIndex;
    wishes.push_back({node.checks ? 0 : node.weight * (swaps ? kSwapCost : 1), start_of(index),
                      end_of(index), counts_of(graph, node)});

    for (const Edge& edge : node.edges()) {
      if (edge.is_side_exit()) continue;
      const bool swapped = !edge.leaves() && graph.nodes[edge.to].registers.program_r11;
      const uint64_t cost = edge.checks                            ? 0
                            : node.is_conditional() && !edge.falls ? kAdditionDetourCost
                            : swapped                              ? kSwapCost
                                                                   : 1;
      wishes.push_back({(node.weight_of(edge) + 1) * cost, end_of(index),
                        edge.leaves() ? kNothingDeferred : start_of(edge.to), 0});
    }
  }

  // The cases of a switch share one piece of code.
  for (const Switch& table : graph.switches) {
    for (NodeIndex index = table.first_case; index != kNoNode;
         index = graph.nodes[index].all_edges[1].to) {
      for (const Point point : {start_of(index), end_of(index)})
        differences.settle_if_free({0, start_of(table.first_case), point, 0});
    }
  }
  std::ranges::sort(wishes, std::greater(), &Wish::cost);
  for (const Wish& wish : wishes) differences.settle_if_free(wish);
  for (const NodeIndex index : graph.order) {
    graph.nodes[index].deferred_before = differences.deferred_at(start_of(index));
    graph.nodes[index].deferred_after = differences.deferred_at(end_of(index));
  }
}

}  // namespace perfslice::runtime
