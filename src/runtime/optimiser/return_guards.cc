// An inlined function may have changed its return address, as `longjmp` and coroutines do. So its
// return needs a guard, unless the function provably cannot have.
#include <algorithm>
#include <array>
#include <optional>

#include "runtime/optimiser/graph.h"
#include "runtime/translator/code_analysis.h"

namespace perfslice::runtime {
namespace {

// What is known of the stack at a point of an inlined function.
struct Stack {
  bool reached = false;
  bool known = true;
  bool intact = true;  // Nothing can have written the return address.
  int32_t offset = 0;  // Of the stack pointer from the return address.

  bool operator==(const Stack&) const = default;
  bool at_return_address() const { return known && offset == 0; }
  void merge(const Stack& other) {
    if (!reached) *this = other;
    known = known && other.known && offset == other.offset;
    intact = intact && other.intact && known;
  }
};

bool stores(const DecodedInstruction& instruction) {
  return (instruction.form.events & bit(wire::kStores)) != 0;
}

// After all of the node but its branch.
Stack stack_after(const Graph& graph, const Node& node, Stack stack) {
  for (const DecodedInstruction& instruction : graph.code_of(node)) {
    if (instruction.form.flow != ControlFlow::kNext) break;
    const std::optional<int32_t> change = stack_change(instruction);
    stack.known = stack.known && change;
    if (stack.known) stack.offset += *change;
    stack.intact =
        stack.intact && stack.known && stack.offset <= 0 && (!stores(instruction) || *change < 0);
  }
  stack.intact = stack.intact && !node.calls_out();
  return stack;
}

using Stacks = std::array<Stack, kMostNodes>;

// Sets the stack at the end of each node.
void follow_stack(const Graph& graph, Stacks& after) {
  static constinit Stacks before = {};
  for (const NodeIndex index : graph.order) before[index] = {};
  before[Graph::kRoot] = {.reached = true, .known = false, .intact = false};
  for (bool changed = true; std::exchange(changed, false);) {
    for (const NodeIndex index : graph.order) {
      const Node& node = graph.nodes[index];
      Stack next = after[index] = stack_after(graph, node, before[index]);
      if (node.ending == Ending::kInlinedCall) next = {.reached = true};
      if (node.ending == Ending::kInlinedReturn) {
        const Stack& at_call = after[graph.frames[node.frame].call];
        next.known = at_call.known && next.at_return_address();
        next.intact = at_call.intact && next.intact && next.known;
        next.offset = at_call.offset;
      }
      for (const Edge& edge : node.edges()) {
        if (edge.leaves()) continue;
        const Stack old = before[edge.to];
        before[edge.to].merge(next);
        changed |= edge.back && before[edge.to] != old;
      }
    }
  }
}

void add_guard(Graph& graph, NodeIndex index) {
  Node& node = graph.nodes[index];
  const auto code = graph.code_of(node);
  size_t place = code.size() - 1;
  Ending ending = Ending::kGuard;
  // Looks for dead flags in the epilogue, after the last store.
  int32_t offset = 0;
  for (size_t at = place; at-- != 0 && graph.may(wire::kGuardRemoval) && !stores(code[at]);) {
    const std::optional<int32_t> change = stack_change(code[at]);
    if (!change) break;
    offset += *change;
    if (!code[at].form.kills_flags) continue;
    place = at;
    ending = Ending::kEarlyGuard;
    break;
  }
  graph.split(index, place);
  node.ending = ending;
  node.target = graph.frames[node.frame].return_address;
  node.return_offset = offset;
  node.edge_count = 2;
  node.all_edges[1] = {
      .pc = code[place].pc, .share = 0, .frame = node.frame, .exit = Edge::Exit::kRare};
}

}  // namespace

bool guard_returns(Graph& graph) {
  for (const NodeIndex index : graph.order) {
    Node& node = graph.nodes[index];
    node.lowers_stack =
        node.frame == 0 && std::ranges::any_of(graph.code_of(node), may_lower_stack);
  }
  if (graph.frames.size() == 1) return true;

  static constinit Stacks stacks = {};
  follow_stack(graph, stacks);
  for (const NodeIndex index : graph.order) {
    if (graph.nodes[index].ending != Ending::kInlinedReturn) continue;
    const Stack& stack = stacks[index];
    graph.nodes[index].lowers_stack = !stack.at_return_address();
    if (stack.intact && stack.at_return_address() && graph.may(wire::kGuardRemoval)) continue;
    if (graph.nodes.room() == 0) return false;
    add_guard(graph, index);
  }
  graph.sort_from(Graph::kRoot);
  return true;
}

}  // namespace perfslice::runtime
