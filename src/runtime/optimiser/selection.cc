#include "runtime/optimiser/selection.h"

#include <algorithm>
#include <optional>

#include "runtime/support/guest_memory.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// What is left of the graph's capacity goes to guards and unrolling.
constexpr size_t kMostSelectedNodes = kMostNodes * 3 / 4;
constexpr size_t kMostSelectedInstructions =
    kMostClusterInstructions - 2 * kMaxFragmentInstructions;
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
  bool expand(uint64_t pc, uint8_t frame, size_t most_instructions);
  void follow(NodeIndex from, size_t edge, bool only_likely);
  NodeIndex find_or_split(uint64_t pc);
  NodeIndex add_block(uint64_t pc, Edge::Exit& failure);
  bool can_compile(const DecodedInstruction& instruction) const;
  bool set_ending(NodeIndex index);
  void set_unguarded_ending(Node& node) const;
  bool add_switch(NodeIndex index);
  void add_guards(NodeIndex index);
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

bool is_constant(uint64_t pointer) {
  const MemoryArea* area = translator.memory().area_at(pointer);
  return pointer % sizeof pointer == 0 && area != nullptr && area->constant;
}

bool Selector::can_compile(const DecodedInstruction& instruction) const {
  const InstructionForm& form = instruction.form;
  const CriticalSections& sections = translator.sections();
  if (form.for_runtime() || form.traps || form.serialises) return false;
  if (!sections.empty() && sections.containing(instruction.pc) != nullptr) return false;
  return frame_ == 0 || form.flow != ControlFlow::kReturn || instruction.immediate() == 0;
}

NodeIndex Selector::find_or_split(uint64_t pc) {
  for (NodeIndex index = first_node_; index < graph_.nodes.size(); ++index) {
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
  for (NodeIndex index = first_node_; index < graph_.nodes.size(); ++index) {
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
    const bool indirect = last.form.flow == ControlFlow::kIndirectJump ||
                          last.form.flow == ControlFlow::kIndirectCall;
    if (indirect && may_guard(graph_) && !add_switch(index)) add_guards(index);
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

constexpr size_t kMostCases = 64;
using Cases = SmallVector<int32_t, kMostCases + 1>;

// The offsets in the table at `base` that have been jumped to. Nothing tells where the table ends,
// so those that lead far away from the jump are passed over.
Cases executed_cases(uint64_t base, uint64_t jump_pc) {
  constexpr uint64_t kFurthest = 64 << 10;
  constexpr size_t kLongestTable = 512;
  Cases cases;
  int32_t offset = 0;
  for (size_t at = 0;
       at < kLongestTable && cases.room() != 0 && read_guest(base + at * sizeof offset, offset);
       ++at) {
    const uint64_t target = base + offset;
    if (target - jump_pc + kFurthest > 2 * kFurthest) continue;
    const bool executed = translator.cache().find(target, EntryKind::kIndirectJump) != nullptr;
    if (executed && std::ranges::count(cases, offset) == 0 &&
        translator.probes().at(target) == nullptr)
      cases.push_back(offset);
  }
  return cases;
}

// Turns a node that ends in a TableJump into a chain of cases, each with a helper that does the
// addition and jumps directly.
bool Selector::add_switch(NodeIndex index) {
  constexpr int32_t kWidestCode = 8 << 10;  // The cluster's table is eight times as large.
  Node helper = graph_.nodes[index];
  const std::optional<TableJump> jump = table_jump_in(graph_.code_of(helper));
  if (!jump || helper.size == 2 || !graph_.may(wire::kJumpTables) || graph_.switches.room() == 0)
    return false;
  const uint64_t jump_pc = graph_.last_of(helper).pc;
  const Profile::IndirectBranch& known = profile_.indirect(jump_pc);
  // The table is addressed from the program's base.
  constexpr uint64_t kReach = 3ULL << 29;
  if (known.next_in_log == nullptr || address_of(&known) - known.table + kReach > 2 * kReach)
    return false;
  const Cases cases = executed_cases(known.table, jump_pc);
  if (cases.empty() || cases.size() > kMostCases ||
      graph_.nodes.size() + 2 * cases.size() > kMostSelectedNodes)
    return false;
  const auto [lowest, highest] = std::ranges::minmax(cases);
  if (highest - lowest > kWidestCode ||
      std::max(-int64_t{lowest}, int64_t{highest}) > int64_t{kReach / 64})
    return false;

  helper.first += helper.size - 2;
  helper.pc = graph_.instructions[helper.first].pc;
  helper.is_helper = true;
  const auto next_node = [&](uint32_t share, size_t ahead) {
    return Edge{.pc = helper.pc,
                .share = share,
                .to = static_cast<NodeIndex>(graph_.nodes.size() + ahead),
                .frame = frame_};
  };
  Node& head = graph_.nodes[index];
  head.size -= 2;
  head.ending = Ending::kFall;
  head.edge_count = 1;
  head.all_edges[0] = next_node(kCertain, 0);
  graph_.switches.push_back({head.all_edges[0].to, *jump, known.table, lowest, highest});

  const auto times_logged = [&](int32_t offset) {
    return 1 + 8 * std::ranges::count(known.log(), known.table + offset);
  };
  uint64_t left = 0;
  for (const int32_t offset : cases) left += times_logged(offset);
  for (const int32_t offset : cases) {
    const auto share = static_cast<uint32_t>(times_logged(offset) * kCertain / left);
    left -= times_logged(offset);
    helper.target = known.table + offset;
    helper.size = 0;
    helper.ending = Ending::kCase;
    helper.edge_count = 2;
    helper.all_edges = {next_node(share, 1), next_node(kCertain - share, 2)};
    if (left == 0)
      helper.all_edges[1] = {
          .pc = helper.pc, .share = 0, .frame = frame_, .exit = Edge::Exit::kRare};
    graph_.nodes.push_back(helper);
    helper.size = 2;
    helper.ending = Ending::kJump;
    helper.edge_count = 1;
    helper.all_edges[0] = {.pc = helper.target, .frame = frame_};
    graph_.nodes.push_back(helper);
  }
  return true;
}

// Turns a node that ends in an indirect branch into guards for its usual targets, each with a
// helper that branches there directly.
void Selector::add_guards(NodeIndex index) {
  const Node whole = graph_.nodes[index];
  const DecodedInstruction& branch = graph_.last_of(whole);
  if (!graph_.may(wire::kInlineCaches)) return;
  Profile::IndirectBranch known = profile_.indirect(branch.pc);
  if (branch.form.rip_relative && !known.varies) {
    known.usual = {{{0, kCertain}}};
    if (branch.form.fs_relative || branch.form.needs_gs ||
        !read_guest(branch.operand_address(), known.usual[0].pc))
      return;
  }
  // A guard for a jump saves less, since nothing is inlined, and an interpreter's has many targets.
  const bool calls = branch.form.calls();
  const auto pays = [&](const auto& target) {
    return target.share >= (calls ? kCertain / 20 : kCertain * 3 / 4) &&
           target.pc - 1 < kUserSpaceEnd && translator.probes().at(target.pc) == nullptr;
  };
  const size_t guards = std::ranges::find_if_not(known.usual, pays) - known.usual.begin();
  uint32_t covered = 0;
  for (const auto& target : std::span(known.usual).first(guards)) covered += target.share;
  if (covered < kCertain * 3 / 4) return;

  const auto make_direct = [&](Node& node, uint64_t target) {
    node.ending = calls ? Ending::kCall : Ending::kJump;
    node.target = target;
    node.edge_count = 1;
    if (!calls) node.all_edges[0] = {.pc = target, .frame = frame_};
  };
  if (branch.form.rip_relative && !known.varies && graph_.may(wire::kGuardRemoval) &&
      is_constant(branch.operand_address())) {
    graph_.nodes[index].trusts_pointer = true;
    return make_direct(graph_.nodes[index], known.usual[0].pc);
  }

  Node helper = whole;
  helper.pc = branch.pc;
  helper.first += whole.size - 1;
  helper.size = 1;
  helper.is_helper = true;
  const auto add = [&](const Node& node, uint32_t share) {
    graph_.nodes.push_back(node);
    return Edge{.pc = branch.pc,
                .share = share,
                .to = static_cast<NodeIndex>(graph_.nodes.size() - 1),
                .frame = frame_};
  };

  Node* guard = &graph_.nodes[index];
  --guard->size;
  uint64_t left = kCertain;
  for (size_t at = 0;; ++at) {
    Node direct = helper;
    make_direct(direct, known.usual[at].pc);
    const auto share = static_cast<uint32_t>(uint64_t{known.usual[at].share} * kCertain / left);
    left -= known.usual[at].share;
    guard->ending = Ending::kGuard;
    guard->target = direct.target;
    guard->edge_count = 2;
    guard->all_edges[0] = add(direct, share);
    const bool another = at + 1 != guards;
    // An exit from the root to the root's own address would lead straight back in.
    if (!another && left < kCertain / 256 && !known.varies &&
        branch.pc != graph_.nodes[Graph::kRoot].pc) {
      guard->all_edges[1] = {
          .pc = branch.pc, .share = 0, .frame = frame_, .exit = Edge::Exit::kRare};
      return;
    }
    guard->all_edges[1] = add(helper, kCertain - share);
    if (!another) return;
    guard = &graph_.nodes.back();
    guard->size = 0;
    guard->earlier_target = direct.target;
  }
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
  constexpr size_t kNodesPerBlock = 10;
  if (translator.probes().arrives(node.pc, edge.pc, false)) {
    edge.exit = Edge::Exit::kProbe;
  } else if (graph_.nodes.size() + kNodesPerBlock > kMostSelectedNodes) {
    edge.exit = Edge::Exit::kForGood;
    too_large_ = true;
  } else if (edge.count == 0) {
    edge.exit = Edge::Exit::kRare;
  } else if (const size_t before = graph_.nodes.size();
             const NodeIndex found = find_or_split(edge.pc) + 1) {
    // If the node has split itself, the edge has moved to its tail.
    const bool moved = graph_.nodes.size() != before && node.ending == Ending::kFall &&
                       node.all_edges[0].to == before;
    (moved ? graph_.nodes.back().all_edges[which] : edge).to = found - 1;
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
      std::min(graph_.instructions.size() + most_instructions, kMostSelectedInstructions);
  least_count_ = 0;
  too_large_ = met_unprofiled_ = false;
  Edge::Exit failure;
  if (add_block(pc, failure) == kNoNode) return false;
  for (const bool only_likely : {true, false}) {
    for (NodeIndex index = first_node_; index < graph_.nodes.size(); ++index) {
      for (size_t edge = 0; edge < graph_.nodes[index].edge_count; ++edge)
        follow(index, edge, only_likely);
      if (too_large_ && frame != 0) return false;
    }
  }
  // A rare edge may lead to a node that was added for another.
  for (NodeIndex index = first_node_; index < graph_.nodes.size(); ++index) {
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
  if (!expand(root, 0, kMostSelectedInstructions * 2 / 3)) return false;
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
         graph_.instructions.size() + kLargestCallee < kMostSelectedInstructions) {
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
