// Orders the nodes. The aim is the program's own speed, not a higher one: a cluster that dropped
// all the jumps of its inlined calls would show twice the true IPC. So the program's fall-throughs
// are kept, and its taken branches are straightened only as far as that pays for the instructions
// that the cluster adds.
#include <algorithm>
#include <array>

#include "runtime/optimiser/graph.h"

namespace perfslice::runtime {
namespace {

// A taken branch costs about as much as this many simple instructions.
constexpr int64_t kTakenBranchCost = 10;

// The instructions that the node adds to the program's.
int64_t added_cost(const Node& node) {
  const int64_t check = node.checks ? 2 : 0;
  switch (node.ending) {
    case Ending::kGuard:
      return check + 5;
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

struct Candidate {
  uint64_t priority;
  NodeIndex from;
  uint8_t edge;
};

void join_chains(Graph& graph, Chains& chains) {
  static constinit SmallVector<Candidate, 2 * kMostNodes> candidates;
  candidates.clear();
  int64_t debt = 0;
  for (const NodeIndex index : graph.order) {
    const Node& node = graph.nodes[index];
    debt += static_cast<int64_t>(node.weight) * added_cost(node);
    for (uint8_t which = 0; which < node.edge_count; ++which) {
      const Edge& edge = node.all_edges[which];
      const bool native = falls_natively(node, edge);
      // `loop` and `jrcxz` have no opposites.
      const bool fixed = node.ending == Ending::kBranch
                             ? graph.last_of(node).form.flow == ControlFlow::kCountBranch
                             : node.guards();
      if (edge.leaves() || (!native && (fixed || edge.back || !graph.may(wire::kStraightening))))
        continue;
      const uint64_t weight = node.weight_of(edge);
      candidates.push_back({native ? weight + weight / 2 + 1 : weight, index, which});
    }
  }
  std::ranges::sort(candidates, std::greater(), &Candidate::priority);

  for (const Candidate& candidate : candidates) {
    Node& node = graph.nodes[candidate.from];
    Edge& edge = node.all_edges[candidate.edge];
    if (!chains.can_join(candidate.from, edge.to)) continue;
    if (!falls_natively(node, edge)) {
      const auto saving =
          static_cast<int64_t>(2 * node.weight_of(edge) - node.weight) * kTakenBranchCost;
      if (debt < saving / 2) continue;
      debt -= saving;
    }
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
