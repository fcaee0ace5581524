// A cluster while it is being compiled: a control-flow graph on which each pass notes its
// decisions.
//
//   select_blocks -> guard_returns -> unroll_loops -> place_checks -> lay_out -> assign_registers
//     -> place_counts -> emit_cluster
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/small_vector.h"
#include "runtime/translator/cluster.h"
#include "runtime/translator/code_analysis.h"
#include "runtime/translator/profile.h"
#include "runtime/translator/scan.h"
#include "runtime/translator/transfers.h"

namespace perfslice::runtime {

using NodeIndex = uint16_t;
inline constexpr NodeIndex kNoNode = 0xffff;
inline constexpr size_t kMostNodes = 1024;
// What is left of the capacity after selection goes to the guards of returns, and to unrolling.
inline constexpr size_t kMostSelectedNodes = kMostNodes * 3 / 4;
inline constexpr size_t kMostClusterInstructions = 3072;
inline constexpr size_t kLongestNode = 64;
inline constexpr uint64_t kCacheLine = 64;

using NodeList = SmallVector<NodeIndex, kMostNodes>;

// How a node ends, and what its edges are.
enum class Ending : uint8_t {
  kFall,           // No branch: the next instruction.
  kBranch,         // A conditional branch: not taken, and taken.
  kJump,           // The target, which a guard may have checked.
  kInlinedCall,    // The callee.
  kInlinedReturn,  // The instruction after the call.
  kCall,           // A call of Node::target, out of the cluster: the instruction after it.
  kIndirectCall,   // The same, with a lookup.
  kLeave,          // A return or an indirect jump with a lookup: no edge.
  // Compares the target of the indirect branch that comes next with Node::target: equal, and not.
  kGuard,
  // The same for a return, earlier, where the flags are dead. Its address is at rsp +
  // return_offset.
  kEarlyGuard,
  // One target of a Switch: its node, and the next case. Only the first case has code.
  kCase,
};

struct Edge {
  // Why it leaves the cluster, if it does.
  enum class Exit : uint8_t { kUndecided, kRare, kForGood, kProbe };

  uint64_t pc;
  uint32_t share = kCertain;  // Of its node's weight.
  uint32_t count = ~0U;       // How often the profile saw it, if it is a conditional branch's.
  NodeIndex to = kNoNode;
  uint8_t frame = 0;  // In which `pc` lies.
  Exit exit = Exit::kUndecided;
  bool back = false;    // It closes a loop.
  bool checks = false;  // The budget is checked on it.
  bool falls = false;   // Its target comes next in the code, with no jump.

  bool leaves() const { return to == kNoNode; }
  bool is_side_exit() const { return leaves() && exit == Exit::kRare; }
};

// A basic block, or a part of one, in one frame.
struct Node {
  uint64_t pc;
  uint64_t target;          // See Ending.
  uint64_t earlier_target;  // Of a guard that follows another for the same branch.
  uint64_t weight;          // How often it runs, if the root is entered Graph::kEntryWeight times.
  uint16_t first;           // In Graph::instructions. A guarded branch is the one after the last.
  uint8_t size;
  uint8_t frame;
  Ending ending;
  uint8_t edge_count;
  std::array<Edge, 2> all_edges;
  int32_t return_offset;
  bool trusts_pointer;  // Its indirect branch needs no guard, since it reads a constant.
  bool is_helper;  // It stands for one outcome of a guard, so no branch of the program leads here.
  bool stays_a_call;  // Inlining has been considered.
  bool lowers_stack;  // It may leave the stack lower than its function's returns expect.
  bool mimics_call;   // Its inlined call still makes the CPU call and return; see layout.cc.
  bool is_header;     // An edge closes a loop here.
  bool checks;
  NodeIndex unchecked_predecessor;  // See CountingPlan::knows_paths.
  RegisterState registers;          // At its start.
  int32_t deferred_before;
  int32_t deferred_after;

  std::span<Edge> edges() { return {all_edges.data(), edge_count}; }
  std::span<const Edge> edges() const { return {all_edges.data(), edge_count}; }
  uint64_t weight_of(const Edge& edge) const { return weight * edge.share / kCertain; }
  bool calls_out() const { return ending == Ending::kCall || ending == Ending::kIndirectCall; }
  bool goes_out() const { return calls_out() || ending == Ending::kLeave; }
  bool guards() const { return ending == Ending::kGuard || ending == Ending::kEarlyGuard; }
  bool is_conditional() const {
    return ending == Ending::kBranch || ending == Ending::kCase || guards();
  }
  // Whether its last instruction is a branch of the program's.
  bool ends_in_branch() const {
    return ending != Ending::kFall && ending != Ending::kCase && !guards();
  }
};

// The root's function is frame 0, and each inlined call has another.
struct Frame {
  uint64_t callee;
  uint64_t return_address;
  NodeIndex call;
  uint8_t depth;
};

// A jump through the program's table of offsets. The cluster has a table that is indexed by the
// offset itself, so it does not matter what the program's table holds.
struct Switch {
  NodeIndex first_case;
  TableJump jump;
  uint64_t base;
  int32_t lowest;  // Of the cases' offsets.
  int32_t highest;

  size_t entries() const { return highest - lowest + 1; }
};

class Graph {
 public:
  static constexpr NodeIndex kRoot = 0;
  static constexpr uint64_t kEntryWeight = 1 << 16;

  constexpr Graph() = default;

  bool may(wire::Optimisation optimisation) const { return (optimisations & optimisation) != 0; }
  std::span<const DecodedInstruction> code_of(const Node& node) const {
    return {&instructions[node.first], node.size};
  }
  const DecodedInstruction& last_of(const Node& node) const { return code_of(node).back(); }
  const DecodedInstruction& guarded_by(const Node& node) const {
    return instructions[node.first + node.size];
  }
  bool crosses_line(const Node& node) const {
    return node.size != 0 && (node.pc ^ (last_of(node).next_pc() - 1)) >= kCacheLine;
  }
  // The index in the node of the best instruction before which the flags may be changed, or
  // kNoIndex.
  size_t dead_flags_in(const Node& node) const;
  // Whether the flags may be changed on the edge, unseen by the program and by its faults.
  bool flags_dead_on(const Edge& edge) const;

  // Makes the instructions from `index` on a node of their own, and returns that.
  NodeIndex split(NodeIndex node, size_t index);
  // Sets `order`, Edge::back and Node::is_header, for the nodes that `start` leads to and that were
  // added no earlier than it.
  void sort_from(NodeIndex start);
  // Sets the weights of `order`, from that of its first node's entry.
  void weigh(uint64_t entry_weight);
  // The instructions that the nodes of `order` run, by their weights.
  uint64_t work() const;
  // Whether nearly all of that is in so few instructions that only the CPU's front end holds it
  // back.
  bool is_small() const;

  const CountingPlan* plan = nullptr;
  uint32_t optimisations = 0;
  Chaining chaining = Chaining::kPlain;

  SmallVector<Node, kMostNodes> nodes;
  SmallVector<Frame, 128> frames;
  SmallVector<Switch, 8> switches;
  SmallVector<DecodedInstruction, kMostClusterInstructions> instructions;
  // Their bytes. The emitter reads some more past the end.
  SmallVector<uint8_t, (kMostClusterInstructions + 2) * kMaxInstructionLength> bytes;
  NodeList order;   // Reverse postorder: a node comes before its successors, except in loops.
  NodeList layout;  // The order of the emitted code.
};

// The passes, in their order. Each but the first needs Graph::sort_from(kRoot), and keeps it true.
// Returns false if the graph has no room for the guards.
bool guard_returns(Graph& graph);
void unroll_loops(Graph& graph);
void place_checks(Graph& graph);
void lay_out(Graph& graph);
void assign_registers(Graph& graph, RegisterState at_entry);
// `entry_deferred` is what is deferred on the main way in.
void place_counts(Graph& graph, int32_t entry_deferred);

}  // namespace perfslice::runtime
