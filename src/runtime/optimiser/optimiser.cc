#include "runtime/optimiser/optimiser.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/optimiser/cluster_builder.h"
#include "runtime/optimiser/graph.h"
#include "runtime/optimiser/selection.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// Compiling an instruction takes about as long as running it this often in a cluster saves.
constexpr uint32_t kHotExecutions = 2000;
// Code without a conditional branch has no counter, so it is hot after this many samples.
constexpr uint8_t kHotSamples = 3;
constexpr uint32_t kShortestInterval = 1 << 14;
constexpr uint32_t kLongestInterval = 1 << 18;
// Costs, as the instructions that would run in the same time.
constexpr uint64_t kSideExitCost = 150;
constexpr uint64_t kCompilingCost = 600;  // Of one instruction.

uint32_t hot_after() { return translator.config().hot_after; }
uint32_t hot_executions() { return hot_after() != 0 ? hot_after() : kHotExecutions; }

// Tests want every path of the optimiser after a few executions.
uint64_t scaled_for_tests(uint64_t work) {
  return hot_after() != 0 ? work * hot_after() / kHotExecutions : work;
}
uint64_t unscaled(uint64_t executions) {
  return hot_after() != 0 ? executions * kHotExecutions / hot_after() : executions;
}

uint64_t executions_of(const Fragment& fragment) {
  const uint32_t by_samples =
      fragment.samples >= kHotSamples && fragment.counters == nullptr ? hot_executions() : 0;
  return std::max(fragment.counters != nullptr ? fragment.counters[0] : 0, by_samples);
}

// Returns whether the page has now run enough to be profiled. Each page that is makes it harder for
// the next, since a large program that spreads its time thinly gains less than compiling costs.
bool heats_page(uint64_t pc, uint64_t work) {
  constexpr uint64_t kFirstPage = 1 << 18;
  constexpr uint64_t kEachFurtherPage = 1 << 17;
  // The start-up of a large program is spread thinly too, and may be all that it does.
  constexpr uint64_t kEachFragment = 64;
  constexpr uint64_t kMostFragments = 1 << 15;
  // Pages may share an entry, and threads may lose each other's additions.
  static constinit std::array<uint32_t, 4096> heat = {};
  uint32_t& so_far = heat[pc / kPageSize % heat.size()];
  so_far += work;
  const uint64_t enough =
      kFirstPage + kEachFurtherPage * translator.cache().profile().covered_pages() +
      kEachFragment * std::min<uint64_t>(translator.cache().fragment_count(), kMostFragments);
  if (so_far < enough && hot_after() == 0) return false;
  so_far = 0;
  return true;
}

bool is_hot(const Fragment& fragment) {
  return fragment.stage == Stage::kProfiled && executions_of(fragment) >= hot_executions();
}

// Each rebuild must have cost twice as much in side exits as the one before, so they are few.
bool needs_rebuilding(const Cluster& cluster) {
  if (cluster.work >= cluster.work_to_inline_more) return true;
  const uint64_t lost = kSideExitCost * std::reduce(cluster.exit_counts.begin(),
                                                    cluster.exit_counts.end(), uint64_t{0});
  constexpr uint64_t kNegligible = 100;
  return lost > scaled_for_tests(kCompilingCost * cluster.recovery.size()) << cluster.rebuilds &&
         lost > cluster.work / kNegligible;
}

void learn_from_side_exits(const Cluster& cluster) {
  using enum Cluster::SideExit::Cause;
  Profile& profile = translator.cache().profile();
  constexpr uint32_t kChance = 8;  // Fewer times than this tell nothing.
  for (size_t index = 0; index < cluster.side_exits.size(); ++index) {
    const Cluster::SideExit& exit = cluster.side_exits[index];
    const uint64_t count = cluster.exit_counts[index];
    if (count <= scaled_for_tests(kChance)) continue;
    // The share of its branch's executions that took it.
    const uint64_t share = std::min<uint64_t>(
        count * kCertain / (cluster.work * exit.share_of_work / kCertain + 1), kCertain * 15 / 16);
    if (exit.cause == kNotTaken || exit.cause == kTaken) {
      Profile::ConditionalBranch& branch = profile.conditional(exit.pc);
      const size_t way = exit.cause == kTaken ? 1 : 0;
      branch.ways[way].wanted = true;
      branch.ways[way].count +=
          std::min<uint64_t>(branch.ways[1 - way].count * share / (kCertain - share), 1 << 24);
    } else if (exit.cause == kOtherTarget) {
      Profile::IndirectBranch& branch = profile.indirect(exit.pc);
      branch.varies = branch.settled = true;
      for (auto& target : branch.usual) target.share = target.share * (kCertain - share) / kCertain;
    } else if (exit.cause == kOtherReturn) {
      profile.callee_size(exit.pc) = UINT32_MAX;
    }
  }
}

void add_sources(const Graph& graph, Cluster& cluster) {
  for (const NodeIndex index : graph.order) {
    const Node& node = graph.nodes[index];
    if (node.size == 0) continue;
    const DecodedInstruction& last = graph.last_of(node);
    if (node.trusts_pointer) {
      translator.cache().add_source(
          cluster, {last.operand_address(), last.operand_address() + sizeof(void*)});
    }
    // Other code at a predicted target may be a function that is probed.
    if (last.form.is_indirect() && (node.ending == Ending::kCall || node.ending == Ending::kJump)) {
      translator.cache().add_source(cluster, {node.target, node.target + 1});
    }
    for (Range rest = {node.pc, last.next_pc()}; rest.size() != 0;) {
      const uint64_t end = std::min(rest.end, page_of(rest.begin) + kPageSize);
      translator.cache().add_source(cluster, {std::exchange(rest.begin, end), end});
    }
  }
}

// Returns null if the code cannot be compiled.
Cluster* compile(Graph& graph, const Fragment& old, const Selection& selection) {
  if (!selection.succeeded || !guard_returns(graph)) return nullptr;
  unroll_loops(graph);
  place_checks(graph);
  lay_out(graph);
  assign_registers(graph, state_at(old.entry, graph.chaining == Chaining::kPaired));
  place_counts(graph, graph.plan->counter_step(old.deferred));
  Cluster* cluster = emit_cluster(graph, old.entry, old.deferred);
  if (cluster == nullptr) return nullptr;

  constexpr uint64_t kGrowth = 8;
  cluster->earlier_work = scaled_for_tests(selection.work);
  cluster->work_to_inline_more =
      selection.could_inline_more
          ? kGrowth * (cluster->earlier_work +
                       scaled_for_tests(kCompilingCost * cluster->recovery.size()))
          : UINT64_MAX;
  add_sources(graph, *cluster);
  translator.cache().for_each_fragment_at(old.pc, [&](const Fragment& other) {
    if (other.cluster != cluster) translator.add_entry(*cluster, other.entry, other.deferred);
  });
  translator.count_cluster();
  return cluster;
}

}  // namespace

bool take_sample(Fragment& fragment, uint64_t work, uint32_t& interval) {
  // Profiled code is slow, so it is looked at often.
  const uint32_t wanted =
      fragment.stage == Stage::kProfiled ? interval / 2 : interval + interval / 4 + 1;
  interval = std::clamp(wanted, hot_after() != 0 ? 0 : kShortestInterval, kLongestInterval);
  Cluster* cluster = fragment.cluster;
  if (fragment.superseded) return cluster != nullptr;
  if (fragment.stage == Stage::kUnprofiled) return heats_page(fragment.pc, work);
  if (cluster == nullptr) {
    fragment.samples = std::min<uint8_t>(fragment.samples + 1, kHotSamples);
    return is_hot(fragment);
  }

  cluster->work += work;
  if (cluster->work < cluster->next_review) return false;
  cluster->next_review = cluster->work + cluster->work / 4;
  return needs_rebuilding(*cluster);
}

void optimise(uint64_t pc, EntryKind entry) {
  Fragment* fragment = translator.cache().find(pc, entry);
  if (fragment == nullptr || !translator.plan().has_second_tier || !translator.cache().has_room())
    return;
  if (fragment->stage == Stage::kUnprofiled) return translator.start_profiling(pc);
  Cluster* old = fragment->cluster;
  if (old != nullptr ? !needs_rebuilding(*old) : !is_hot(*fragment)) return;
  if (old != nullptr) learn_from_side_exits(*old);

  static constinit Graph graph;  // Too large for the runtime's stack.
  graph.plan = &translator.plan();
  graph.optimisations = translator.optimisations();
  graph.chaining = graph.may(wire::kReturnPairing) ? Chaining::kPaired : Chaining::kPlain;
  const Selection selection =
      select_blocks(graph, pc, unscaled(executions_of(*fragment)),
                    old != nullptr ? unscaled(old->earlier_work + old->work) : 0);
  Cluster* cluster = compile(graph, *fragment, selection);
  if (cluster == nullptr) fragment->stage = Stage::kFinal;
  if (old != nullptr) {
    constexpr uint8_t kMostDoublings = 24;
    old->next_review = UINT64_MAX;
    if (cluster != nullptr)
      cluster->rebuilds = std::min<uint8_t>(old->rebuilds + 1, kMostDoublings);
  }
  for (const uint64_t wanted : selection.unprofiled) translator.start_profiling(wanted);
}

}  // namespace perfslice::runtime
