// Orders the nodes. The aim is the program's own speed, not a higher one.
//
// Large code never gets faster than it was, so its hottest edges become fall-throughs. But a small
// loop is bound by its taken branches, and without them it would show twice its true IPC. There a
// branch is straightened, or an inlined call made free, only as far as that pays for the
// instructions that the cluster adds.
#include <algorithm>
#include <array>

#include "runtime/optimiser/graph.h"

namespace perfslice::runtime {
namespace {

// As so many simple instructions.
constexpr int64_t kTakenBranchCost = 6;
constexpr int64_t kCallAndReturnCost = 16;
constexpr int64_t kIndirectCallAndReturnCost = 64;

// The instructions that the node adds to the program's.
int64_t added_cost(const Node& node) {
  const int64_t check = node.checks ? 2 : 0;
  switch (node.ending) {
    case Ending::kGuard:
      return check + (node.earlier_target != 0 ? 2 : 5);
    case Ending::kEarlyGuard:
      return check + 3;
    case Ending::kCall:
    case Ending::kLeave:
      return check + 10;
    case Ending::kIndirectCall:
      return check + 16;
    case Ending::kBranch:
      return check + 1;
    default:
      return check;
  }
}

// Whether the program reaches the edge's target without a taken branch.
bool falls_natively(const Node& node, const Edge& edge) {
  if (node.ending == Ending::kCase) return false;
  const bool may_fall = node.ending == Ending::kFall || node.is_conditional() || node.calls_out();
  return may_fall && &edge == node.edges().data();
}

// Sequences of nodes that fall into one another.
class Chains {
 public:
  explicit Chains(const NodeList& nodes) {
    for (const NodeIndex node : nodes) links_[node] = {kNoNode, node, true};
  }

  bool can_join(NodeIndex from, NodeIndex to) const {
    return links_[from].next == kNoNode && links_[to].is_head && links_[from].other_end != to;
  }
  void join(NodeIndex from, NodeIndex to) {
    const NodeIndex head = links_[from].other_end;
    const NodeIndex tail = links_[to].other_end;
    links_[from].next = to;
    links_[to].is_head = false;
    links_[head].other_end = tail;
    links_[tail].other_end = head;
  }
  bool is_head(NodeIndex node) const { return links_[node].is_head; }
  NodeIndex next(NodeIndex node) const { return links_[node].next; }

 private:
  struct Link {
    NodeIndex next;
    NodeIndex other_end;  // Only of a head or a tail.
    bool is_head;
  };
  std::array<Link, kMostNodes> links_;
};

// What the cluster costs beyond the program's own code.
class Debt {
 public:
  explicit Debt(const Graph& graph)
      : is_limited_(graph.is_small()), may_pay_(graph.may(wire::kStraightening)) {
    for (const NodeIndex index : graph.order) {
      left_ += static_cast<int64_t>(graph.nodes[index].weight) * added_cost(graph.nodes[index]);
    }
  }

  bool is_limited() const { return is_limited_; }
  // Returns whether the saving is to be made: if it brings the cost nearer to the program's.
  bool pay(int64_t saving) {
    if (!may_pay_ || (is_limited_ && left_ < saving / 2)) return false;
    left_ -= saving;
    return true;
  }

 private:
  bool is_limited_;
  bool may_pay_;
  int64_t left_ = 0;
};

struct Candidate {
  uint64_t priority;
  NodeIndex from;
  uint8_t edge;
};

void join_chains(Graph& graph, Chains& chains) {
  static constinit SmallVector<Candidate, 2 * kMostNodes> candidates;
  candidates.clear();
  for (const NodeIndex index : graph.order) {
    const Node& node = graph.nodes[index];
    for (uint8_t which = 0; which < node.edge_count; ++which) {
      const Edge& edge = node.all_edges[which];
      const bool native = falls_natively(node, edge);
      // `loop` and `jrcxz` have no opposites.
      const bool fixed = node.ending == Ending::kBranch
                             ? graph.last_of(node).form.flow == ControlFlow::kCountBranch
                             : node.is_conditional();
      if (edge.leaves() || (!native && (fixed || edge.back))) continue;
      const uint64_t weight = node.weight_of(edge);
      candidates.push_back({native ? weight + weight / 2 + 1 : weight, index, which});
    }
  }
  std::ranges::sort(candidates, std::greater(), &Candidate::priority);

  Debt debt(graph);
  for (const Candidate& candidate : candidates) {
    Node& node = graph.nodes[candidate.from];
    Edge& edge = node.all_edges[candidate.edge];
    const auto weight = static_cast<int64_t>(node.weight);
    if (node.ending == Ending::kInlinedCall) {
      const bool is_direct = graph.last_of(node).form.flow == ControlFlow::kCall;
      node.mimics_call =
          !debt.pay(weight * (is_direct ? kCallAndReturnCost : kIndirectCallAndReturnCost));
    }
    if (!chains.can_join(candidate.from, edge.to)) continue;
    // The jump of a switch's case has already been taken, through the table.
    const bool is_free = falls_natively(node, edge) || table_jump_in(graph.code_of(node)) ||
                         node.ending == Ending::kInlinedCall ||
                         node.ending == Ending::kInlinedReturn;
    const int64_t fewer_taken = 2 * static_cast<int64_t>(node.weight_of(edge)) - weight;
    if (!is_free && debt.is_limited() && graph.crosses_line(graph.nodes[edge.to])) continue;
    if (!is_free && !debt.pay(fewer_taken * kTakenBranchCost)) continue;
    chains.join(candidate.from, edge.to);
    edge.falls = true;
  }
}

}  // namespace

void lay_out(Graph& graph) {
  Chains chains(graph.order);
  join_chains(graph, chains);

  // The root's chain comes first, and cold chains last.
  constexpr uint64_t kCold = Graph::kEntryWeight / 32;
  const auto rank_of = [&](NodeIndex head) {
    int rank = 2;
    for (NodeIndex node = head; node != kNoNode; node = chains.next(node)) {
      rank = std::min(rank, node == Graph::kRoot ? 0 : graph.nodes[node].weight > kCold ? 1 : 2);
    }
    return rank;
  };
  graph.layout.clear();
  for (const int rank : {0, 1, 2}) {
    for (const NodeIndex head : graph.order) {
      if (!chains.is_head(head) || rank_of(head) != rank) continue;
      for (NodeIndex node = head; node != kNoNode; node = chains.next(node))
        graph.layout.push_back(node);
    }
  }
}

}  // namespace perfslice::runtime
