#include "runtime/optimiser/indirect_branches.h"

#include <algorithm>
#include <optional>

#include "runtime/support/guest_memory.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

bool can_predict(uint64_t target) {
  return translator.memory().kind_of(target) != PageKind::kNotCode &&
         translator.probes().at(target) == nullptr;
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
    if (executed && std::ranges::count(cases, offset) == 0 && can_predict(target))
      cases.push_back(offset);
  }
  return cases;
}

// Turns a node that ends in a TableJump into a chain of cases, each with a helper that does the
// addition and jumps directly.
bool add_switch(Graph& graph, NodeIndex index) {
  constexpr int32_t kWidestCode = 8 << 10;  // The cluster's table is eight times as large.
  Node helper = graph.nodes[index];
  const std::optional<TableJump> jump = table_jump_in(graph.code_of(helper));
  if (!jump || helper.size == 2 || !graph.may(wire::kJumpTables) || graph.switches.room() == 0)
    return false;
  const uint64_t jump_pc = graph.last_of(helper).pc;
  const Profile::IndirectBranch& known = translator.cache().profile().indirect(jump_pc);
  // The table is addressed from the program's base.
  constexpr uint64_t kReach = 3ULL << 29;
  if (known.next_in_log == nullptr || address_of(&known) - known.table + kReach > 2 * kReach)
    return false;
  const Cases cases = executed_cases(known.table, jump_pc);
  if (cases.empty() || cases.size() > kMostCases ||
      graph.nodes.size() + 2 * cases.size() > kMostSelectedNodes)
    return false;
  const auto [lowest, highest] = std::ranges::minmax(cases);
  if (highest - lowest > kWidestCode ||
      std::max(-int64_t{lowest}, int64_t{highest}) > int64_t{kReach / 64})
    return false;

  helper.first += helper.size - 2;
  helper.pc = graph.instructions[helper.first].pc;
  helper.is_helper = true;
  const auto next_node = [&](uint32_t share, size_t ahead) {
    return Edge{.pc = helper.pc,
                .share = share,
                .to = static_cast<NodeIndex>(graph.nodes.size() + ahead),
                .frame = helper.frame};
  };
  Node& head = graph.nodes[index];
  head.size -= 2;
  head.ending = Ending::kFall;
  head.edge_count = 1;
  head.all_edges[0] = next_node(kCertain, 0);
  graph.switches.push_back({head.all_edges[0].to, *jump, known.table, lowest, highest});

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
          .pc = helper.pc, .share = 0, .frame = helper.frame, .exit = Edge::Exit::kRare};
    graph.nodes.push_back(helper);
    helper.size = 2;
    helper.ending = Ending::kJump;
    helper.edge_count = 1;
    helper.all_edges[0] = {.pc = helper.target, .frame = helper.frame};
    graph.nodes.push_back(helper);
  }
  return true;
}

bool is_constant(uint64_t pointer) {
  const MemoryArea* area = translator.memory().area_at(pointer);
  return pointer % sizeof pointer == 0 && area != nullptr && area->constant;
}

// Turns a node that ends in an indirect branch into guards for its usual targets, each with a
// helper that branches there directly.
void add_guards(Graph& graph, NodeIndex index) {
  const Node whole = graph.nodes[index];
  const DecodedInstruction& branch = graph.last_of(whole);
  if (!graph.may(wire::kInlineCaches)) return;
  Profile::IndirectBranch known = translator.cache().profile().indirect(branch.pc);
  if (branch.form.rip_relative && !known.varies) {
    known.usual = {{{0, kCertain}}};
    if (branch.form.fs_relative || branch.form.needs_gs ||
        !read_guest(branch.operand_address(), known.usual[0].pc))
      return;
  }
  // A guard for a jump saves less, since nothing is inlined, and an interpreter's has many targets.
  const bool calls = branch.form.calls();
  const auto pays = [&](const auto& target) {
    return target.share >= (calls ? kCertain / 20 : kCertain * 3 / 4) && can_predict(target.pc);
  };
  const size_t guards = std::ranges::find_if_not(known.usual, pays) - known.usual.begin();
  uint32_t covered = 0;
  for (const auto& target : std::span(known.usual).first(guards)) covered += target.share;
  if (covered < kCertain * 3 / 4) return;

  const auto make_direct = [&](Node& node, uint64_t target) {
    node.ending = calls ? Ending::kCall : Ending::kJump;
    node.target = target;
    node.edge_count = 1;
    if (!calls) node.all_edges[0] = {.pc = target, .frame = whole.frame};
  };
  if (branch.form.rip_relative && !known.varies && graph.may(wire::kGuardRemoval) &&
      is_constant(branch.operand_address())) {
    graph.nodes[index].trusts_pointer = true;
    return make_direct(graph.nodes[index], known.usual[0].pc);
  }

  Node helper = whole;
  helper.pc = branch.pc;
  helper.first += whole.size - 1;
  helper.size = 1;
  helper.is_helper = true;
  const auto add = [&](const Node& node, uint32_t share) {
    graph.nodes.push_back(node);
    return Edge{.pc = branch.pc,
                .share = share,
                .to = static_cast<NodeIndex>(graph.nodes.size() - 1),
                .frame = whole.frame};
  };

  Node* guard = &graph.nodes[index];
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
        branch.pc != graph.nodes[Graph::kRoot].pc) {
      guard->all_edges[1] = {
          .pc = branch.pc, .share = 0, .frame = whole.frame, .exit = Edge::Exit::kRare};
      return;
    }
    guard->all_edges[1] = add(helper, kCertain - share);
    if (!another) return;
    guard = &graph.nodes.back();
    guard->size = 0;
    guard->earlier_target = direct.target;
  }
}

}  // namespace

void predict_indirect_branch(Graph& graph, NodeIndex index) {
  if (!add_switch(graph, index)) add_guards(graph, index);
}

}  // namespace perfslice::runtime
