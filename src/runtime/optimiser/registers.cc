// Chooses where rcx, r10 and r11 are at the start of each node: where its hottest predecessor
// leaves them. Any choice is right, since the other edges move them.
#include <array>

#include "runtime/optimiser/graph.h"
#include "runtime/translator/code_analysis.h"

namespace perfslice::runtime {
namespace {

// What a node does to the state: it sets the fields of `changed` to those of `value`.
struct Effect {
  RegisterState changed;
  RegisterState value;

  RegisterState operator()(RegisterState state) const {
    if (changed.rcx_borrowed) state.rcx_borrowed = value.rcx_borrowed;
    if (changed.r10_borrowed) state.r10_borrowed = value.r10_borrowed;
    if (changed.program_r11) state.program_r11 = value.program_r11;
    return state;
  }
};

Effect effect_of(const Graph& graph, const Node& node) {
  constexpr RegisterState kAll = {true, true, true};
  const bool flagless_check = node.checks && graph.dead_flags_in(node) == kNoIndex;
  if (node.ending == Ending::kGuard || node.calls_out())
    return {kAll, state_at(EntryKind::kIndirectJump, true)};
  InstructionForm all = {};
  for (const DecodedInstruction& instruction : graph.code_of(node)) {
    if (instruction.form.flow == ControlFlow::kNext) all.registers |= instruction.form.registers;
  }
  if (node.ending == Ending::kCase) all.registers = graph.guarded_by(node).form.registers;
  const bool needs_far_address =
      node.ending == Ending::kEarlyGuard
          ? !fits_int32(static_cast<int64_t>(node.target))
          : node.ending == Ending::kInlinedCall && !fits_int32(static_cast<int64_t>(node.pc));
  return {{all.uses(kRcx) || flagless_check, all.uses(kR10) || needs_far_address,
           all.uses(kR11) || flagless_check},
          {flagless_check, needs_far_address, !flagless_check}};
}

}  // namespace

void assign_registers(Graph& graph, RegisterState at_entry) {
  struct Way {
    uint64_t weight;
    NodeIndex from;
  };
  static constinit std::array<Way, kMostNodes> hottest = {};
  std::array<Effect, kMostNodes> effects;
  for (const NodeIndex index : graph.order) {
    hottest[index] = {0, kNoNode};
    graph.nodes[index].registers = at_entry;
    effects[index] = effect_of(graph, graph.nodes[index]);
  }
  if (!graph.may(wire::kVersions)) return;
  hottest[Graph::kRoot].weight = Graph::kEntryWeight;
  for (const NodeIndex index : graph.order) {
    const Node& node = graph.nodes[index];
    for (const Edge& edge : node.edges()) {
      if (!edge.leaves() && node.weight_of(edge) >= hottest[edge.to].weight)
        hottest[edge.to] = {node.weight_of(edge), index};
    }
  }

  // The second sweep sees what comes round each loop.
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (const NodeIndex index : graph.order) {
      const NodeIndex from = hottest[index].from;
      if (from != kNoNode)
        graph.nodes[index].registers = effects[from](graph.nodes[from].registers);
    }
  }
}

}  // namespace perfslice::runtime
