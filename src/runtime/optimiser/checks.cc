// Chooses the nodes and edges that check the budget.
//
// Every loop has a check, as does every way from the root out of the cluster, and no path without
// one is much longer than CountingPlan::longest_unchecked.
//
// With CountingPlan::knows_paths, a check must also tell which instructions ran since the last one.
// So of the edges into a node, only one comes without a check. If a budget ran out before that
// node, the thread came along that edge: on any other it would have stopped.
#include <algorithm>
#include <array>

#include "runtime/optimiser/graph.h"
#include "runtime/translator/code_analysis.h"

namespace perfslice::runtime {
namespace {

// What has run since the latest check.
struct Unchecked {
  uint32_t instructions = 0;
  uint32_t branches = 0;  // Code outside the cluster counts as one.
  bool owes = false;  // A check is needed before a loop closes, or the cluster is left for good.
  bool since_root = false;  // And before any call.
  bool since_return = false;

  void merge(const Unchecked& other) {
    instructions = std::max(instructions, other.instructions);
    branches = std::max(branches, other.branches);
    owes |= other.owes;
    since_root |= other.since_root;
    since_return |= other.since_return;
  }
};

// Roughly in instructions.
constexpr uint64_t kFlaglessCost = 4;
constexpr uint64_t kDetourCost = 4;

class CheckPlanner {
 public:
  explicit CheckPlanner(Graph& graph) : graph_(graph), plan_(*graph.plan) {}

  void check_joins();
  void check_paths();

 private:
  bool is_cheap(const Node& node) const { return graph_.dead_flags_in(node) != kNoIndex; }
  uint64_t node_cost(const Node& node) const {
    return node.weight * (is_cheap(node) ? 1 : kFlaglessCost);
  }
  uint64_t edge_cost(const Node& node, const Edge& edge) const {
    return node.weight_of(edge) * ((graph_.flags_dead_on(edge) ? 1 : kFlaglessCost) +
                                   (node.is_conditional() ? kDetourCost : 0));
  }
  void check_on_the_way(Node& node, Edge& edge) const;
  bool must_check(const Node& node, const Unchecked& path) const;
  Unchecked from_outside() const {
    return {.branches = plan_.alternates && plan_.check_every_block ? 1U : 0U};
  }

  Graph& graph_;
  const CountingPlan& plan_;
};

void CheckPlanner::check_on_the_way(Node& node, Edge& edge) const {
  if (node.checks && !node.calls_out()) return;
  const bool on_edge =
      node.calls_out() || node.ending == Ending::kCase || edge_cost(node, edge) < node_cost(node);
  (on_edge ? edge.checks : node.checks) = true;
}

void CheckPlanner::check_joins() {
  // For each node, the edge into it that would be dearest to check.
  struct Way {
    const Edge* edge;
    uint64_t cost;
  };
  static constinit std::array<Way, kMostNodes> dearest = {};
  std::array<uint8_t, kMostNodes> ways;
  for (const NodeIndex index : graph_.order) dearest[index] = {}, ways[index] = 0;
  const bool returns_are_checked = from_outside().branches == 0;
  const auto for_each_unchecked_edge = [&](auto visit) {
    for (const NodeIndex index : graph_.order) {
      Node& node = graph_.nodes[index];
      for (Edge& edge : node.edges()) {
        if (!edge.leaves() && !(node.calls_out() ? returns_are_checked : node.checks))
          visit(node, edge);
      }
    }
  };

  for_each_unchecked_edge([&](Node& node, Edge& edge) {
    if (edge.back) check_on_the_way(node, edge);
    if (!edge.back && ways[edge.to] < 2) ++ways[edge.to];
  });
  for_each_unchecked_edge([&](const Node& node, const Edge& edge) {
    if (edge.back || ways[edge.to] < 2) return;
    const uint64_t cost = 1 + (node.calls_out() ? edge_cost(node, edge)
                                                : std::min(node_cost(node), edge_cost(node, edge)));
    if (cost > dearest[edge.to].cost) dearest[edge.to] = {&edge, cost};
  });
  for_each_unchecked_edge([&](Node& node, Edge& edge) {
    if (!edge.back && ways[edge.to] == 2 && dearest[edge.to].edge != &edge)
      check_on_the_way(node, edge);
  });
}

// `path` includes the node.
bool CheckPlanner::must_check(const Node& node, const Unchecked& path) const {
  if (path.instructions > plan_.longest_unchecked) return true;
  if (path.owes && is_cheap(node)) return true;
  if (!node.goes_out()) return false;
  // Where blocks alternate, the code outside can account for one branch that came without a check.
  if (plan_.knows_paths)
    return !plan_.alternates || !plan_.check_every_block || path.branches > 1 || path.since_root;
  const bool jumps = graph_.last_of(node).form.flow == ControlFlow::kIndirectJump;
  return node.calls_out() ? path.since_root : path.owes || (jumps && path.since_return);
}

void CheckPlanner::check_paths() {
  static constinit std::array<Unchecked, kMostNodes> arriving = {};
  for (const NodeIndex index : graph_.order) {
    arriving[index] = {};
    graph_.nodes[index].unchecked_predecessor = kNoNode;
  }
  arriving[Graph::kRoot] = from_outside();
  arriving[Graph::kRoot].since_root = true;

  for (const NodeIndex index : graph_.order) {
    Node& node = graph_.nodes[index];
    Unchecked path = arriving[index];
    path.instructions += node.size;
    path.branches += node.ends_in_branch() ? 1 : 0;
    path.owes |= path.instructions > plan_.longest_unchecked / 2;
    if (!plan_.knows_paths)
      path.owes |= node.is_header || path.since_root || (path.since_return && node.lowers_stack);
    node.checks = node.checks || must_check(node, path);
    for (Edge& edge : node.edges()) {
      const bool closes = edge.back && (path.owes || (plan_.knows_paths && path.instructions != 0));
      if (closes && !node.calls_out() && !edge.checks) check_on_the_way(node, edge);
    }

    if (node.checks) path = {};
    if (node.calls_out()) {
      path = from_outside();
      path.since_return = true;
      path.owes = plan_.checks_returns && !plan_.knows_paths;
    }
    for (Edge& edge : node.edges()) {
      if (edge.leaves()) {
        edge.checks = plan_.knows_paths ? path.instructions + path.branches != 0 || path.since_root
                                        : path.owes || (path.since_return && edge.frame != 0);
        continue;
      }
      edge.checks &= !node.checks || node.calls_out();
      if (edge.checks || edge.back) continue;
      arriving[edge.to].merge(path);
      if (plan_.knows_paths && path.instructions != 0)
        graph_.nodes[edge.to].unchecked_predecessor = index;
    }
  }
}

}  // namespace

void place_checks(Graph& graph) {
  CheckPlanner planner(graph);
  if (graph.plan->knows_paths && graph.plan->longest_unchecked != 0) planner.check_joins();
  planner.check_paths();
}

}  // namespace perfslice::runtime
