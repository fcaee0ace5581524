#include "runtime/optimiser/graph.h"

#include <algorithm>
#include <ranges>

#include "runtime/translator/code_analysis.h"

namespace perfslice::runtime {

size_t Graph::dead_flags_in(const Node& node) const {
  return may(wire::kFlagLiveness) ? dead_flags_index(code_of(node), {0, node.size}) : kNoIndex;
}

bool Graph::flags_dead_on(const Edge& edge) const {
  constexpr int kMostNodesAhead = 3;
  const Edge* next = &edge;
  for (int ahead = 0; ahead < kMostNodesAhead && !next->leaves() && may(wire::kFlagLiveness);
       ++ahead) {
    const Node& node = nodes[next->to];
    for (const DecodedInstruction& instruction : code_of(node)) {
      const InstructionForm& form = instruction.form;
      if (form.kills_flags) return true;
      if (!form.ignores_flags && form.flow != ControlFlow::kJump) return false;
    }
    if (node.ending != Ending::kFall && node.ending != Ending::kJump) break;
    next = node.edges().data();
  }
  return false;
}

NodeIndex Graph::split(NodeIndex node, size_t index) {
  const auto added = static_cast<NodeIndex>(nodes.size());
  Node& head = nodes[node];
  Node& tail = nodes.push_back(head);
  tail.first += index;
  tail.size -= index;
  tail.pc = instructions[tail.first].pc;
  head.size = index;
  head.ending = Ending::kFall;
  head.trusts_pointer = false;
  head.edge_count = 1;
  head.all_edges[0] = {.pc = tail.pc, .to = added, .frame = head.frame};
  return added;
}

void Graph::sort_from(NodeIndex start) {
  enum Visit : uint8_t { kNew, kOpen, kDone };
  struct Step {
    NodeIndex node;
    uint8_t edges_done;
  };
  std::array<Visit, kMostNodes> visits;
  std::fill(&visits[start], &visits[nodes.size() - 1] + 1, kNew);
  SmallVector<Step, kMostNodes> path;
  const auto open = [&](NodeIndex node) {
    visits[node] = kOpen;
    nodes[node].is_header = false;
    path.push_back({node, 0});
  };

  order.clear();
  for (open(start); !path.empty();) {
    Step& step = path.back();
    Node& node = nodes[step.node];
    if (step.edges_done == node.edge_count) {
      visits[step.node] = kDone;
      order.push_back(path.pop_back().node);
      continue;
    }
    // The last edge goes first, so that a fall-through directly follows its node in the order.
    Edge& edge = node.all_edges[node.edge_count - ++step.edges_done];
    if (edge.leaves() || edge.to < start) continue;
    edge.back = visits[edge.to] == kOpen;
    nodes[edge.to].is_header |= edge.back;
    if (visits[edge.to] == kNew) open(edge.to);
  }
  std::ranges::reverse(order);
}

// Wu and Larus's method: a loop that goes round with probability p multiplies its header's weight
// by 1 / (1 - p). Each sweep gets one more level of nesting right.
void Graph::weigh(uint64_t entry_weight) {
  constexpr uint64_t kOneRound = 256;
  constexpr uint64_t kMostRounds = 256;
  constexpr uint64_t kHeaviest = uint64_t{1} << 36;
  constexpr int kSweeps = 4;
  struct Flow {
    uint64_t forward;
    uint64_t back;
    uint32_t rounds;
  };
  static constinit std::array<Flow, kMostNodes> flows = {};
  for (const NodeIndex index : order) flows[index] = {.rounds = kOneRound};
  const bool loops =
      std::ranges::any_of(order, [&](NodeIndex index) { return nodes[index].is_header; });

  for (int sweep = 0; sweep < (loops ? kSweeps : 1); ++sweep) {
    flows[order[0]].forward = entry_weight;
    for (const NodeIndex index : order) {
      Node& node = nodes[index];
      node.weight = std::clamp<uint64_t>(flows[index].forward * flows[index].rounds / kOneRound, 1,
                                         kHeaviest);
      for (const Edge& edge : node.edges()) {
        if (edge.leaves() || edge.to < order[0]) continue;
        (edge.back ? flows[edge.to].back : flows[edge.to].forward) += node.weight_of(edge);
      }
    }
    for (const NodeIndex index : order) {
      const uint64_t weight = nodes[index].weight;
      const uint64_t leaving = weight - std::min(flows[index].back, weight);
      const uint64_t rounds = leaving == weight ? kOneRound : weight * kOneRound / (leaving + 1);
      flows[index] = {
          .rounds = static_cast<uint32_t>(std::clamp(rounds, kOneRound, kMostRounds * kOneRound))};
    }
  }
}

bool Graph::is_small() const {
  constexpr uint64_t kFewInstructions = 64;
  uint64_t hottest = 0;
  for (const NodeIndex index : order) hottest = std::max(hottest, nodes[index].weight);
  return work() < kFewInstructions * hottest && std::ranges::any_of(order, [&](NodeIndex index) {
           return nodes[index].is_header && nodes[index].weight > hottest / 2;
         });
}

uint64_t Graph::work() const {
  uint64_t sum = 1;
  for (const NodeIndex index : order) sum += nodes[index].weight * nodes[index].size;
  return sum;
}

}  // namespace perfslice::runtime
