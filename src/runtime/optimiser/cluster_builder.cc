#include "runtime/optimiser/cluster_builder.h"

#include <algorithm>
#include <array>

#include "runtime/optimiser/labels.h"
#include "runtime/translator/code_analysis.h"
#include "runtime/translator/copying.h"
#include "runtime/translator/counting.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// Code that is out of line, for an edge that has more to do than its branch can.
struct Detour {
  NodeIndex node;
  uint8_t edge;
  RegisterState registers;
};

// The cluster's own table for a Switch.
struct JumpTable {
  uint64_t* base;  // Holds Switch::base.
  std::span<const uint8_t*> entries;
  Labels::Label otherwise;
};

// These are too large for the runtime's stack.
constinit Labels labels;
constinit SmallVector<Detour, 2 * kMostNodes> detours;
constinit SmallVector<Branch, 2 * kMostNodes> links;
constinit SmallVector<uint16_t, kMostNodes> landings;

// One pass over a graph. It fills in the tables of the Cluster, which have their full sizes.
class ClusterBuilder {
 public:
  ClusterBuilder(const Graph& graph, Cluster& cluster, std::span<JumpTable> tables, Assembly& code)
      : graph_(graph),
        plan_(*graph.plan),
        cluster_(cluster),
        tables_(tables),
        code_(code),
        work_(graph.work()),
        is_small_(graph.is_small()) {
    uint16_t block = 0;
    for (const NodeIndex node : graph.layout) block_of_[node] = block++;
  }

  void build(Fragment& fragment, EntryKind entry, DeferredCounts deferred);
  void fill_jump_tables() const;
  size_t size() const { return size_; }  // Without the side exits, which lie among the fragments.

 private:
  void align(const Node& node, uint64_t falling_in);
  void emit_detours(bool rare);
  void emit_node(NodeIndex index);
  size_t update_index(const Node& node, const CounterUpdate& update, bool& flags_dead) const;
  CountedBlock path_through(NodeIndex index);
  bool must_check_deferred(int32_t deferred) const {
    const auto tolerance =
        static_cast<int32_t>(plan_.longest_unchecked / 2 << plan_.instruction_shift());
    return !plan_.checks_roughly || deferred > tolerance || deferred < -tolerance;
  }
  RecoveryInfo& next_recovery(const InstructionForm& form, bool counted);
  void emit_branch(const Node& node, RecoveryInfo& recovery);
  void emit_guard(const Node& node);
  void emit_switch(const Switch& table, JumpTable& ours);
  void emit_edges(NodeIndex index);
  void emit_last_edge(NodeIndex index, uint8_t which);
  void emit_conditional_edge(NodeIndex index, uint8_t which);
  Labels::Label label_for(NodeIndex index, uint8_t which);
  void emit_edge(NodeIndex index, const Edge& edge);
  Branch link_for(const Edge& edge) const;
  void emit_side_exit(const Node& node, const Edge& edge);
  void add_link(const Branch& branch);

  const Graph& graph_;
  const CountingPlan& plan_;
  Cluster& cluster_;
  std::span<JumpTable> tables_;
  Assembly& code_;
  const uint64_t work_;
  const bool is_small_;
  std::array<uint16_t, kMostNodes> block_of_;
  std::array<Labels::Label, kMostNodes> label_of_case_;
  std::array<uint8_t, 255> events_;
  size_t size_ = 0;
  size_t recovery_count_ = 0;
  size_t side_exit_count_ = 0;
};

void ClusterBuilder::build(Fragment& fragment, EntryKind entry, DeferredCounts deferred) {
  detours.clear();
  links.clear();
  landings.clear();
  code_.hot = Emitter(code_.space.hottest.next());
  cluster_.emit_entry(code_, fragment, entry, deferred, plan_);
  cluster_.code = fragment.body;
  const bool starts_at_root = graph_.layout[0] == Graph::kRoot;
  if (!starts_at_root) labels.jump(code_.hot, Graph::kRoot);
  uint64_t falling_in = starts_at_root ? Graph::kEntryWeight : 0;
  for (const NodeIndex index : graph_.layout) {
    const Node& node = graph_.nodes[index];
    align(node, std::exchange(falling_in, 0));
    labels.place(index, code_.hot);
    emit_node(index);
    for (const Edge& edge : node.edges()) falling_in += edge.falls ? node.weight_of(edge) + 1 : 0;
  }
  emit_detours(false);
  size_ = code_.hot.here() - fragment.body;
  code_.hot = Emitter(code_.space.hot.next());
  emit_detours(true);
  cluster_.root = labels.place_of(Graph::kRoot);
}

void ClusterBuilder::emit_detours(bool rare) {
  for (size_t at = 0; at < detours.size(); ++at) {
    const Detour& detour = detours[at];
    const Node& node = graph_.nodes[detour.node];
    const Edge& edge = node.all_edges[detour.edge];
    if (rare != edge.is_side_exit()) continue;
    labels.place(kMostNodes + at, code_.hot);
    code_.assume(detour.registers);
    emit_edge(detour.node, edge);
  }
}

// `falling_in` is the weight of the code that would run through the padding.
void ClusterBuilder::align(const Node& node, uint64_t falling_in) {
  constexpr uint64_t kMostWorkPerRound = 200;
  if (!graph_.may(wire::kLoopAlignment) || node.ending == Ending::kCase ||
      node.weight < work_ / kMostWorkPerRound || falling_in > node.weight / 4)
    return;
  const bool to_line = (node.is_header || is_small_) && falling_in < node.weight / 32;
  const uint64_t unit = to_line ? kCacheLine : 16;
  // A small loop that lies across two lines is the slower for it natively too.
  const uint64_t offset = is_small_ && to_line && graph_.crosses_line(node) ? node.pc : 0;
  const bool is_last_pass = labels.in_last_pass() || !graph_.may(wire::kShortBranches);
  code_.hot.pad(is_last_pass ? (offset - address_of(code_.hot.here())) % unit : unit - 1);
}

// The node, after the path since the latest check.
CountedBlock ClusterBuilder::path_through(NodeIndex index) {
  uint8_t* first = events_.end();
  for (NodeIndex at = index; at != kNoNode; at = graph_.nodes[at].unchecked_predecessor) {
    const auto code = graph_.code_of(graph_.nodes[at]);
    first -= code.size();
    if (plan_.events() != 0)
      std::ranges::transform(code, first, [](const auto& each) { return each.form.events; });
  }
  const auto size = static_cast<uint32_t>(events_.end() - first);
  return {first, size, size, size - graph_.nodes[index].size};
}

size_t ClusterBuilder::update_index(const Node& node, const CounterUpdate& update,
                                    bool& flags_dead) const {
  if (!update.needed()) return kNoIndex;
  const bool has_counter = code_.r11() == R11::kCounter;
  if (has_counter && !update.gains_from_dead_flags()) return 0;
  const size_t dead = graph_.dead_flags_in(node);
  flags_dead = dead != kNoIndex;
  return flags_dead ? dead : node.size - (node.ends_in_branch() ? 1 : 0);
}

RecoveryInfo& ClusterBuilder::next_recovery(const InstructionForm& form, bool counted) {
  return cluster_.recovery[recovery_count_++] = {
             .host_offset = static_cast<uint16_t>(code_.hot.here() - cluster_.code),
             .events = form.events,
             .length = form.length,
             .counted = counted};
}

void ClusterBuilder::emit_node(NodeIndex index) {
  const Node& node = graph_.nodes[index];
  const auto code = graph_.code_of(node);
  const NodeIndex before = node.unchecked_predecessor;
  code_.cluster_block = block_of_[index];
  cluster_.blocks[block_of_[index]] = {node.pc,
                                       node.deferred_before,
                                       node.deferred_after,
                                       static_cast<uint16_t>(recovery_count_),
                                       node.size,
                                       before == kNoNode ? Cluster::kNoBlock : block_of_[before]};
  code_.assume(node.registers);

  const CountedBlock path = path_through(index);
  const CounterUpdate update(plan_, path, node.checks, node.deferred_before, node.deferred_after);
  bool flags_dead = false;
  const size_t update_at = update_index(node, update, flags_dead);
  for (size_t at = 0; at <= code.size(); ++at) {
    if (at == update_at) {
      update.emit(code_, {.pc = at < code.size() ? code[at].pc : node.all_edges[0].pc,
                          .executed = static_cast<uint32_t>(path.earlier + at),
                          .flags_dead = flags_dead,
                          .keep_r11 = true,
                          .checks_deferred = must_check_deferred(node.deferred_after)});
    }
    if (at == code.size()) break;
    if (plan_.follows_stacks) emit_stack_notes(code_, code.first(at + 1));
    RecoveryInfo& recovery = next_recovery(code[at].form, update_at == kNoIndex || at >= update_at);
    code[at].form.flow == ControlFlow::kNext ? emit_copy(code_, code[at], recovery, std::nullopt)
                                             : emit_branch(node, recovery);
  }
  if (node.ending == Ending::kCase) {
    const Switch* table = std::ranges::find(graph_.switches, index, &Switch::first_case);
    if (table != graph_.switches.end())
      emit_switch(*table, tables_[table - graph_.switches.begin()]);
    return;
  }
  if (node.guards()) emit_guard(node);
  emit_edges(index);
}

// What the node's last instruction does, apart from going along an edge.
void ClusterBuilder::emit_branch(const Node& node, RecoveryInfo& recovery) {
  const DecodedInstruction& branch = graph_.last_of(node);
  Emitter& out = code_.hot;
  const auto add_landing = [&](const EmittedCall& call) {
    if (call.guard != nullptr) landings.push_back(call.guard - cluster_.code);
    // No part of the code may be longer in the last pass than in the first.
    if (!labels.in_last_pass()) code_.jump_to_return_miss = nullptr;
  };
  switch (node.ending) {
    case Ending::kInlinedCall:
      if (!fits_int32(static_cast<int64_t>(branch.next_pc()))) code_.r10.borrow();
      code_.describe(recovery);
      if (node.mimics_call) out.call_to(code_.space.just_return);
      return emit_plain_push(out, branch.next_pc(), kR10);
    case Ending::kInlinedReturn:
      return out.load_address(kRsp, Memory{kRsp, sizeof(uint64_t)});
    case Ending::kCall: {
      const EmittedCall call = emit_direct_call(code_, branch, recovery, graph_.chaining);
      add_link({call.to_callee,
                node.target,
                EntryKind::kCall,
                {},
                false,
                translator.probes().arrives(node.pc, node.target, true)});
      return add_landing(call);
    }
    case Ending::kIndirectCall:
      emit_target_load(code_, branch, recovery);
      return add_landing(emit_indirect_call(code_, branch, graph_.chaining));
    case Ending::kLeave:
      if (branch.form.flow == ControlFlow::kReturn)
        return emit_return(code_, branch, recovery, graph_.chaining);
      emit_target_load(code_, branch, recovery);
      return emit_indirect_jump(code_, branch, graph_.chaining);
    default:
      return;
  }
}

// The comparison, without its branch.
void ClusterBuilder::emit_guard(const Node& node) {
  const DecodedInstruction& guarded = graph_.guarded_by(node);
  RecoveryInfo& recovery = next_recovery(guarded.form, true);
  Emitter& out = code_.hot;
  if (node.ending == Ending::kEarlyGuard) {
    const Memory return_address = {kRsp, node.return_offset};
    const bool is_small = fits_int32(static_cast<int64_t>(node.target));
    if (!is_small) {
      code_.r10.borrow();
      out.load_code_address(kR10, node.target);
    }
    code_.describe(recovery);
    recovery.speculative = true;
    return is_small ? out.compare(return_address, static_cast<int32_t>(node.target))
                    : out.compare_with(return_address, kR10);
  }
  // The earlier guard has left the difference from its own target in rcx, unless a check came
  // between.
  const auto step = static_cast<int64_t>(node.earlier_target - node.target + matched_value(code_));
  if (node.earlier_target != 0 && fits_int32(step) && code_.rcx.clobbered() && !node.checks) {
    return out.load_address(kRcx, Memory{kRcx, static_cast<int32_t>(step)});
  }
  if (guarded.form.flow == ControlFlow::kReturn) {
    code_.rcx.borrow();
    code_.r10.borrow();
    code_.describe(recovery);
    out.load(kR10, Memory{kRsp});
  } else {
    emit_target_load(code_, guarded, recovery);
  }
  emit_comparison(code_, node.target);
}

// The flags are free here, as the program's addition comes next.
void ClusterBuilder::emit_switch(const Switch& table, JumpTable& ours) {
  Emitter& out = code_.hot;
  const InstructionForm& addition = graph_.guarded_by(graph_.nodes[table.first_case]).form;
  if (addition.uses(kRcx)) code_.rcx.reload();
  if (addition.uses(kR10)) code_.r10.reload();
  if (addition.uses(kR11)) code_.load_program_r11();
  NodeIndex last = kNoNode;
  for (NodeIndex index = table.first_case; index != kNoNode;
       index = graph_.nodes[index].all_edges[1].to) {
    label_of_case_[last = index] = label_for(index, 0);
  }
  ours.otherwise = label_for(last, 1);

  out.compare_with(Nearby{ours.base}, table.jump.base);
  labels.branch(out, kConditionNotEqual, ours.otherwise);
  out.compare(table.jump.offset, table.lowest);
  labels.branch(out, kConditionLess, ours.otherwise);
  out.compare(table.jump.offset, table.highest);
  labels.branch(out, kConditionGreater, ours.otherwise);
  const uint64_t entry_of_zero =
      address_of(ours.entries.data()) - int64_t{table.lowest} * sizeof(void*);
  out.jump_through(table.jump.base, table.jump.offset,
                   static_cast<int32_t>(entry_of_zero - table.base));
}

void ClusterBuilder::fill_jump_tables() const {
  for (size_t at = 0; at < graph_.switches.size(); ++at) {
    const Switch& table = graph_.switches[at];
    *tables_[at].base = table.base;
    std::ranges::fill(tables_[at].entries, labels.place_of(tables_[at].otherwise));
    for (NodeIndex index = table.first_case; index != kNoNode;
         index = graph_.nodes[index].all_edges[1].to) {
      tables_[at].entries[graph_.nodes[index].target - table.base - table.lowest] =
          labels.place_of(label_of_case_[index]);
    }
  }
}

void ClusterBuilder::emit_edges(NodeIndex index) {
  const Node& node = graph_.nodes[index];
  // A plain call does not come back here.
  if (node.edge_count == 0 || (node.calls_out() && graph_.chaining != Chaining::kPaired)) return;
  if (!node.is_conditional()) return emit_last_edge(index, 0);

  // The conditional branch takes the edge that does not fall through, or else the hotter one.
  const auto& [first, second] = node.all_edges;
  const bool can_invert =
      node.ending == Ending::kBranch && graph_.last_of(node).form.flow == ControlFlow::kBranch;
  const uint8_t conditional =
      can_invert && !first.falls && (second.falls || first.share > second.share) ? 0 : 1;
  emit_conditional_edge(index, conditional);
  emit_last_edge(index, 1 - conditional);
}

void ClusterBuilder::emit_last_edge(NodeIndex index, uint8_t which) {
  const Edge& edge = graph_.nodes[index].all_edges[which];
  edge.is_side_exit() ? labels.jump(code_.hot, label_for(index, which)) : emit_edge(index, edge);
}

void ClusterBuilder::emit_conditional_edge(NodeIndex index, uint8_t which) {
  const Node& node = graph_.nodes[index];
  const Edge& edge = node.all_edges[which];
  Emitter& out = code_.hot;
  if (node.ending == Ending::kEarlyGuard)
    return labels.branch(out, kConditionNotEqual, label_for(index, which));
  if (node.ending == Ending::kGuard) {
    if (code_.may(wire::kLoopGuards))
      return labels.count_branch(out, kLoop, false, label_for(index, which));
    uint8_t* matched = out.short_branch_forward(kJumpIfRcxZero);
    labels.jump(out, label_for(index, which));
    return out.land(matched);
  }

  const DecodedInstruction& branch = graph_.last_of(node);
  const uint8_t opcode = branch.bytes[branch.form.length - branch.form.immediate_size - 1];
  if (branch.form.flow == ControlFlow::kCountBranch) {
    code_.rcx.reload();
    code_.rcx.assume_live();
    return labels.count_branch(out, opcode, branch.form.address32, label_for(index, which));
  }
  const uint8_t condition = (opcode & 0xf) ^ (1 - which);
  if (edge.leaves() && edge.exit != Edge::Exit::kRare && !edge.checks && edge.frame == 0) {
    Branch link = link_for(edge);
    if (code_.satisfies(state_at(link.entry, code_.space.paired)) &&
        plan_.counter_step(link.deferred) == node.deferred_after) {
      link.displacement = out.branch(condition);
      return add_link(link);
    }
  }
  // A move costs both edges less than a detour costs a hot one.
  if (!edge.leaves() && edge.share > kCertain / 8) {
    RegisterState wanted = graph_.nodes[edge.to].registers;
    if (edge.share < kCertain / 2) wanted.program_r11 = code_.r11() == R11::kProgram;
    code_.prepare(wanted);
  }
  labels.branch(out, condition, label_for(index, which));
}

// Where a branch along the edge goes: to its node if there is nothing to do on the way.
Labels::Label ClusterBuilder::label_for(NodeIndex index, uint8_t which) {
  const Node& node = graph_.nodes[index];
  const Edge& edge = node.all_edges[which];
  if (!edge.leaves() && !edge.checks) {
    const Node& target = graph_.nodes[edge.to];
    if (target.deferred_before == node.deferred_after && code_.satisfies(target.registers))
      return edge.to;
  }
  detours.push_back({index, which, code_.state()});
  return kMostNodes + detours.size() - 1;
}

// Prefers an entry that has been translated, and then one that takes the registers as they are.
Branch ClusterBuilder::link_for(const Edge& edge) const {
  const RegisterState now = code_.state();
  const EntryKind fitting = now.program_r11    ? EntryKind::kJumpWithR11
                            : now.r10_borrowed ? EntryKind::kJump
                                               : EntryKind::kJumpWithR10;
  Branch link = {
      .target = edge.pc, .entry = EntryKind::kJump, .to_probe = edge.exit == Edge::Exit::kProbe};
  for (const EntryKind entry : {fitting, EntryKind::kJump, EntryKind::kJumpWithR10}) {
    const Fragment* known = translator.cache().find(edge.pc, entry);
    if (known == nullptr) continue;
    link.entry = entry;
    link.deferred = known->deferred;
    break;
  }
  return link;
}

void ClusterBuilder::emit_edge(NodeIndex index, const Edge& edge) {
  const Node& node = graph_.nodes[index];
  Branch link = edge.leaves() ? link_for(edge) : Branch{};
  const int32_t deferred =
      edge.leaves() ? plan_.counter_step(link.deferred) : graph_.nodes[edge.to].deferred_before;
  CountedBlock path = edge.checks && !node.calls_out() ? path_through(index) : CountedBlock{};
  path.earlier = path.size;
  const CounterUpdate update(plan_, path, edge.checks, node.deferred_after, deferred);
  if (update.needed()) {
    code_.cluster_block = block_of_[index];
    const bool flags_dead =
        (edge.checks || code_.r11() == R11::kProgram) && graph_.flags_dead_on(edge);
    update.emit(code_, {.pc = edge.pc,
                        .executed = path.size,
                        .flags_dead = flags_dead,
                        .keep_r11 = true,
                        .checks_deferred = must_check_deferred(deferred)});
  }
  if (!edge.leaves()) {
    code_.prepare(graph_.nodes[edge.to].registers);
    if (!edge.falls) labels.jump(code_.hot, edge.to);
    return;
  }
  if (edge.exit == Edge::Exit::kRare) emit_side_exit(node, edge);
  if (graph_.chaining == Chaining::kPaired)
    emit_pending_returns(code_, graph_.frames[edge.frame].depth);
  code_.prepare(link.entry);
  link.displacement = code_.hot.jump();
  add_link(link);
}

void ClusterBuilder::emit_side_exit(const Node& node, const Edge& edge) {
  using enum Cluster::SideExit::Cause;
  Cluster::SideExit& exit = cluster_.side_exits[side_exit_count_];
  exit = {.share_of_work = static_cast<uint32_t>(node.weight * kCertain / work_),
          .cause = kNeverReached};
  if (node.ending == Ending::kBranch) {
    exit.pc = graph_.last_of(node).pc;
    exit.cause = &edge == node.edges().data() ? kNotTaken : kTaken;
  } else if (node.guards()) {
    const bool returns = node.ending == Ending::kEarlyGuard ||
                         graph_.guarded_by(node).form.flow == ControlFlow::kReturn;
    exit.pc = returns ? graph_.frames[node.frame].callee : edge.pc;
    exit.cause = returns ? kOtherReturn : kOtherTarget;
  }
  emit_increment(code_, &cluster_.exit_counts[side_exit_count_++], false);
}

void ClusterBuilder::add_link(const Branch& branch) {
  links.push_back(branch);
  // The first pass leaves room for the prefixes that keep a displacement within one cache line.
  if (!labels.in_last_pass() && graph_.may(wire::kShortBranches)) code_.hot.pad(3);
}

// Upper bounds on what a graph takes from the code cache.
bool has_room_for(const Graph& graph, size_t instructions) {
  const CodeCache& cache = translator.cache();
  const size_t nodes = graph.order.size();
  size_t tables = 0;
  for (const Switch& table : graph.switches) tables += table.entries() * sizeof(void*);
  return cache.has_room(
      instructions * 96 + nodes * 400, nodes * 200, nodes * 1100,
      instructions * 8 + nodes * 100 + tables + cache.room_for_sources(4 * nodes));
}

}  // namespace

Cluster* emit_cluster(const Graph& graph, EntryKind entry, DeferredCounts deferred) {
  size_t instructions = 0;
  size_t side_exits = 0;
  for (const NodeIndex index : graph.order) {
    const Node& node = graph.nodes[index];
    instructions += node.size + (node.guards() ? 1 : 0);
    side_exits +=
        std::ranges::count_if(node.edges(), [](const Edge& edge) { return edge.is_side_exit(); });
  }
  if (!has_room_for(graph, instructions)) return nullptr;

  CodeCache& cache = translator.cache();
  Arena& records = cache.records();
  const Node& root = graph.nodes[Graph::kRoot];
  auto& fragment = records.take<Fragment>();
  auto& cluster = records.take<Cluster>();
  cluster = {
      .pc = root.pc, .root_registers = root.registers, .root_deferred = root.deferred_before};
  cluster.exit_counts = records.take<uint32_t>(side_exits);
  cluster.side_exits = records.take<Cluster::SideExit>(side_exits);
  cluster.blocks = records.take<Cluster::Block>(graph.order.size());
  cluster.recovery = records.take<RecoveryInfo>(instructions);
  const std::span<JumpTable> tables = records.take<JumpTable>(graph.switches.size());
  for (size_t at = 0; at < tables.size(); ++at) {
    tables[at] = {&records.take<uint64_t>(),
                  records.take<const uint8_t*>(graph.switches[at].entries())};
  }

  for (bool shortens = false;; shortens = true) {
    Assembly code(cache.space(), graph.optimisations, graph.plan->watches_stack);
    code.fragment_number = cache.number_of(fragment);
    labels.begin_pass(shortens);
    ClusterBuilder builder(graph, cluster, tables, code);
    builder.build(fragment, entry, deferred);
    if (!labels.end_pass() || builder.size() > UINT16_MAX) return nullptr;
    if (!shortens && graph.may(wire::kShortBranches)) continue;

    builder.fill_jump_tables();
    fragment.host_size = builder.size();
    fragment.landing_count = landings.size();
    fragment.landings = records.take<uint16_t>(landings.size()).data();
    std::ranges::copy(landings, fragment.landings);
    cache.add(fragment, code, links);
    return &cluster;
  }
}

}  // namespace perfslice::runtime
