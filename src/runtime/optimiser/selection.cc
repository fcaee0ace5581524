#include "runtime/optimiser/selection.h"

#include <algorithm>

#include "runtime/optimiser/indirect_branches.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

constexpr size_t kLargestCallee = 256;
constexpr uint8_t kDeepestInlining = 4;
// Compiling one more instruction costs as much as inlining saves in this many calls.
constexpr uint64_t kCallsPerInstruction = 64;
// A call is not worth inlining if the cluster runs more instructions than this for each.
constexpr uint64_t kMostWorkPerCall = 2000;
// Exits from an inlined function are slow, since its return is then mispredicted.
constexpr uint64_t kRareInCallee = 64;
// A way that is taken this much less often than its function is entered is left out.
constexpr uint32_t kRare = 256;

constinit Scan block_scan;

class Selector {
 public:
  Selector(Graph& graph, Selection& result) : graph_(graph), result_(result) {}

  bool select_function(uint64_t root);
  // `calls` is how often a node of the entry's weight has run.
  void inline_callees(uint64_t calls);

 private:
  NodeIndex node_count() const { return static_cast<NodeIndex>(graph_.nodes.size()); }
  bool expand(uint64_t pc, uint8_t frame, size_t most_instructions);
  void follow(NodeIndex from, size_t edge, bool only_likely);
  NodeIndex find_or_split(uint64_t pc);
  NodeIndex add_block(uint64_t pc, Edge::Exit& failure);
  bool can_compile(const DecodedInstruction& instruction) const;
  bool set_ending(NodeIndex index);
  void set_unguarded_ending(Node& node) const;
  bool is_another_cluster(const Node& from, uint64_t pc) const;
  bool try_inlining(NodeIndex call, size_t most_instructions);
  bool rarely_leaves(uint64_t entry_weight) const;

  Graph& graph_;
  Selection& result_;
  Profile& profile_ = translator.cache().profile();
  // These are about the frame that is being expanded.
  uint8_t frame_ = 0;
  NodeIndex first_node_ = 0;
  size_t instruction_limit_ = 0;
  uint32_t least_count_ = 0;  // Of an edge that is followed. 0 until a branch has shown the scale.
  bool too_large_ = false;
  bool met_unprofiled_ = false;
};

// Guards are made only where the check of the stack at indirect branches is not needed.
bool may_guard(const Graph& graph) { return !graph.plan->watches_stack; }

bool Selector::can_compile(const DecodedInstruction& instruction) const {
  const InstructionForm& form = instruction.form;
  const CriticalSections& sections = translator.sections();
  if (form.for_runtime() || form.traps || form.serialises) return false;
  if (!sections.empty() && sections.containing(instruction.pc) != nullptr) return false;
  return frame_ == 0 || form.flow != ControlFlow::kReturn || instruction.immediate() == 0;
}

NodeIndex Selector::find_or_split(uint64_t pc) {
  for (NodeIndex index = first_node_; index < node_count(); ++index) {
    const Node& node = graph_.nodes[index];
    if (pc - node.pc >= kLongestNode * kMaxInstructionLength || node.is_helper) continue;
    if (node.pc == pc) return index;
    const auto code =
        std::span(&graph_.instructions[node.first], node.size + (node.guards() ? 1 : 0));
    const auto found = std::ranges::find(code, pc, &DecodedInstruction::pc);
    if (found != code.end()) return graph_.split(index, found - code.begin());
  }
  return kNoNode;
}

NodeIndex Selector::add_block(uint64_t pc, Edge::Exit& failure) {
  failure = Edge::Exit::kForGood;
  uint64_t end = translator.probes().next_after(pc);
  for (NodeIndex index = first_node_; index < node_count(); ++index) {
    const Node& node = graph_.nodes[index];
    if (node.pc > pc && !node.is_helper) end = std::min(end, node.pc);
  }
  translator.cache().prefetch(pc);
  if (block_scan.read({pc, end}, ScanLimit::kBlock, translator.memory(), translator.decoder())
              .signal != 0 ||
      block_scan.page_kind() != PageKind::kStable) {
    return kNoNode;
  }
  auto code = block_scan.instructions();
  code = code.first(std::min(code.size(), kLongestNode));
  code = code.first(
      std::ranges::find_if_not(code, [&](const auto& each) { return can_compile(each); }) -
      code.begin());
  if (code.empty()) return kNoNode;
  if (graph_.instructions.size() + code.size() > instruction_limit_) {
    too_large_ = true;
    return kNoNode;
  }
  translator.cache().for_each_fragment_at(pc,
                                          [&](Fragment& fragment) { profile_.absorb(fragment); });

  const auto index = static_cast<NodeIndex>(graph_.nodes.size());
  const size_t first = graph_.instructions.size();
  uint8_t* bytes = graph_.bytes.end();
  const size_t byte_count = code.back().next_pc() - pc;
  __builtin_memcpy(bytes, code[0].bytes, byte_count);
  for (const DecodedInstruction& each : code)
    graph_.instructions.push_back({each.pc, bytes + (each.pc - pc), each.form});
  graph_.nodes.push_back({.pc = pc,
                          .first = static_cast<uint16_t>(first),
                          .size = static_cast<uint8_t>(code.size()),
                          .frame = frame_});
  if (set_ending(index)) {
    graph_.bytes.resize(graph_.bytes.size() + byte_count);
    return index;
  }
  graph_.nodes.resize(index);
  graph_.instructions.resize(first);
  failure = Edge::Exit::kRare;
  if (!profile_.covers(pc)) {
    met_unprofiled_ = true;
    if (result_.unprofiled.room() != 0) result_.unprofiled.push_back(pc);
  }
  return kNoNode;
}

// Returns false if the block ends in a conditional branch that has never run.
bool Selector::set_ending(NodeIndex index) {
  Node& node = graph_.nodes[index];
  const DecodedInstruction& last = graph_.last_of(node);
  if (!last.form.conditional()) {
    if (last.form.flow != ControlFlow::kNext) node.target = last.target();
    set_unguarded_ending(node);
    if (last.form.is_indirect() && may_guard(graph_)) predict_indirect_branch(graph_, index);
    return true;
  }

  const Profile::ConditionalBranch& branch = profile_.conditional(last.pc);
  const uint64_t total = uint64_t{branch.ways[0].count} + branch.ways[1].count;
  if (total == 0) return false;
  if (least_count_ == 0) {
    constexpr uint64_t kAlwaysWorthIt = 8;
    least_count_ = 1 + std::min(total / kRare, frame_ == 0 ? kAlwaysWorthIt : total);
  }
  node.ending = Ending::kBranch;
  node.edge_count = 2;
  for (const size_t taken : {0, 1}) {
    node.all_edges[taken] = {
        .pc = taken != 0 ? last.target() : last.next_pc(),
        .share = static_cast<uint32_t>(uint64_t{branch.ways[taken].count} * kCertain / total),
        .count = branch.ways[taken].wanted ? ~0U : branch.ways[taken].count,
        .frame = frame_};
  }
  return true;
}

void Selector::set_unguarded_ending(Node& node) const {
  const DecodedInstruction& last = graph_.last_of(node);
  node.all_edges[0] = {.pc = last.next_pc(), .frame = frame_};
  node.edge_count = 1;
  switch (last.form.flow) {
    case ControlFlow::kNext:
      node.ending = Ending::kFall;
      return;
    case ControlFlow::kJump:
      node.ending = Ending::kJump;
      node.all_edges[0].pc = node.target;
      return;
    case ControlFlow::kCall:
      node.ending = Ending::kCall;
      return;
    case ControlFlow::kIndirectCall:
      node.ending = Ending::kIndirectCall;
      return;
    case ControlFlow::kReturn:
      if (frame_ == 0) break;
      node.ending = Ending::kInlinedReturn;
      node.all_edges[0] = graph_.nodes[graph_.frames[frame_].call].all_edges[0];
      return;
    default:
      break;
  }
  node.ending = Ending::kLeave;
  node.edge_count = 0;
}

// A tail call, or an interpreter's next handler, is not copied if it has a large cluster of its
// own.
bool Selector::is_another_cluster(const Node& from, uint64_t pc) const {
  constexpr size_t kWorthCopying = 48;
  constexpr uint64_t kNear = 1024;
  if (frame_ != 0 || from.ending != Ending::kJump) return false;
  if (table_jump_in(graph_.code_of(from))) return false;
  if (graph_.last_of(from).form.flow == ControlFlow::kJump && pc - from.pc + kNear < 2 * kNear)
    return false;
  const Cluster* other = translator.cache().cluster_at(pc);
  return other != nullptr && other->recovery.size() > kWorthCopying;
}

void Selector::follow(NodeIndex from, size_t which, bool only_likely) {
  const Node& node = graph_.nodes[from];
  Edge& edge = graph_.nodes[from].all_edges[which];
  if (!edge.leaves() || edge.exit != Edge::Exit::kUndecided || edge.frame != frame_) return;
  if (only_likely && edge.share < kCertain / 8) return;
  constexpr size_t kNodesPerBlock = 10;  // With its guards.
  const size_t before = graph_.nodes.size();
  if (translator.probes().arrives(node.pc, edge.pc, false)) {
    edge.exit = Edge::Exit::kProbe;
  } else if (graph_.nodes.size() + kNodesPerBlock > kMostSelectedNodes) {
    edge.exit = Edge::Exit::kForGood;
    too_large_ = true;
  } else if (edge.count == 0) {
    edge.exit = Edge::Exit::kRare;
  } else if (const NodeIndex found = find_or_split(edge.pc); found != kNoNode) {
    // If the node has split itself, the edge has moved to its tail.
    const bool moved = graph_.nodes.size() != before && node.ending == Ending::kFall &&
                       node.all_edges[0].to == before;
    (moved ? graph_.nodes.back().all_edges[which] : edge).to = found;
  } else if (edge.count < least_count_) {
    edge.exit = Edge::Exit::kRare;
  } else if (is_another_cluster(node, edge.pc)) {
    edge.exit = Edge::Exit::kForGood;
  } else {
    edge.to = add_block(edge.pc, edge.exit);
  }
}

// Adds the nodes of one frame. The likely edges go first, in case not all fit.
bool Selector::expand(uint64_t pc, uint8_t frame, size_t most_instructions) {
  frame_ = frame;
  first_node_ = graph_.nodes.size();
  instruction_limit_ =
      std::min(graph_.instructions.size() + most_instructions, kMostClusterInstructions);
  least_count_ = 0;
  too_large_ = met_unprofiled_ = false;
  Edge::Exit failure;
  if (add_block(pc, failure) == kNoNode) return false;
  for (const bool only_likely : {true, false}) {
    for (NodeIndex index = first_node_; index < node_count(); ++index) {
      for (size_t edge = 0; edge < graph_.nodes[index].edge_count; ++edge)
        follow(index, edge, only_likely);
      if (too_large_ && frame != 0) return false;
    }
  }
  // A rare edge may lead to a node that was added for another.
  for (NodeIndex index = first_node_; index < node_count(); ++index) {
    for (Edge& edge : graph_.nodes[index].edges()) {
      if (!edge.leaves() || edge.exit != Edge::Exit::kRare ||
          graph_.nodes[index].ending != Ending::kBranch)
        continue;
      const auto nodes = std::span(graph_.nodes).subspan(first_node_);
      const auto found = std::ranges::find_if(
          nodes, [&](const Node& each) { return each.pc == edge.pc && !each.is_helper; });
      if (found != nodes.end()) edge.to = first_node_ + (found - nodes.begin());
    }
  }
  graph_.sort_from(first_node_);
  return true;
}

bool Selector::select_function(uint64_t root) {
  graph_.nodes.clear();
  graph_.instructions.clear();
  graph_.bytes.clear();
  graph_.frames.clear();
  graph_.switches.clear();
  graph_.frames.push_back({.callee = root});
  if (!expand(root, 0, kMostClusterInstructions * 2 / 3)) return false;
  graph_.weigh(Graph::kEntryWeight);
  return true;
}

bool Selector::rarely_leaves(uint64_t entry_weight) const {
  uint64_t leaving = 0;
  for (const NodeIndex index : graph_.order) {
    const Node& node = graph_.nodes[index];
    if (node.ending == Ending::kLeave) return false;
    for (const Edge& edge : node.edges()) {
      if (edge.leaves() && edge.frame == frame_) leaving += node.weight_of(edge);
    }
  }
  return leaving <= entry_weight / kRareInCallee;
}

bool Selector::try_inlining(NodeIndex call, size_t most_instructions) {
  Node& site = graph_.nodes[call];
  const size_t nodes = graph_.nodes.size();
  const size_t instructions = graph_.instructions.size();
  const size_t bytes = graph_.bytes.size();
  const size_t switches = graph_.switches.size();
  const auto frame = static_cast<uint8_t>(graph_.frames.size());
  graph_.frames.push_back({site.target, graph_.last_of(site).next_pc(), call,
                           static_cast<uint8_t>(graph_.frames[site.frame].depth + 1)});
  if (expand(site.target, frame, most_instructions)) {
    graph_.weigh(site.weight);
    if (rarely_leaves(site.weight)) {
      site.ending = Ending::kInlinedCall;
      site.all_edges[0] = {.pc = site.target, .to = static_cast<NodeIndex>(nodes), .frame = frame};
      return true;
    }
  }
  result_.could_inline_more |= met_unprofiled_;
  if (!met_unprofiled_) profile_.callee_size(site.target) = most_instructions + 1;
  graph_.frames.pop_back();
  graph_.nodes.resize(nodes);
  graph_.instructions.resize(instructions);
  graph_.bytes.resize(bytes);
  graph_.switches.resize(switches);
  return false;
}

void Selector::inline_callees(uint64_t calls) {
  if (!graph_.may(wire::kInlining) || !may_guard(graph_)) return;
  uint64_t work = graph_.work();
  while (graph_.frames.room() != 0 &&
         graph_.nodes.size() + kLargestCallee / 2 < kMostSelectedNodes &&
         graph_.instructions.size() + kLargestCallee < kMostClusterInstructions) {
    Node* site = nullptr;
    for (Node& node : graph_.nodes) {
      if (node.ending == Ending::kCall && !node.stays_a_call &&
          (site == nullptr || node.weight > site->weight))
        site = &node;
    }
    if (site == nullptr || site->weight < work / kMostWorkPerCall) break;
    site->stays_a_call = true;
    if (graph_.frames[site->frame].depth == kDeepestInlining ||
        translator.probes().at(site->target) != nullptr)
      continue;

    constexpr uint64_t kWeightUnit = 256;  // Keeps the product within 64 bits.
    const uint64_t site_calls = std::min<uint64_t>(calls, 1 << 30) * (site->weight / kWeightUnit) /
                                (Graph::kEntryWeight / kWeightUnit);
    const size_t limit = std::min<uint64_t>(site_calls / kCallsPerInstruction, kLargestCallee);
    const uint32_t known_size = profile_.callee_size(site->target);
    if (limit > known_size && try_inlining(site - graph_.nodes.begin(), limit)) {
      work += graph_.work();
    } else {
      result_.could_inline_more |= limit < kLargestCallee && known_size < kLargestCallee;
    }
  }
}

}  // namespace

Selection select_blocks(Graph& graph, uint64_t root, uint64_t executions, uint64_t work) {
  Selection result;
  Selector selector(graph, result);
  if (!selector.select_function(root)) return result;
  const uint64_t work_per_entry = graph.work() / Graph::kEntryWeight + 1;
  const uint64_t rounds = graph.nodes[Graph::kRoot].weight / Graph::kEntryWeight;
  result.work = std::max(work, executions * work_per_entry / std::max<uint64_t>(rounds, 1));
  selector.inline_callees(result.work / work_per_entry + 1);
  graph.sort_from(Graph::kRoot);
  result.succeeded = true;
  return result;
}

}  // namespace perfslice::runtime
