#include "runtime/optimiser/optimiser.h"

#include <algorithm>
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
constexpr uint64_t kShortestInterval = 1 << 14;
// Costs, as the instructions that would run in the same time.
constexpr uint64_t kSideExitCost = 150;
constexpr uint64_t kCompilingCost = 600;  // Of one instruction.

uint32_t hot_after() { return translator.config().hot_after; }
uint32_t hot_executions() { return hot_after() != 0 ? hot_after() : kHotExecutions; }

// Tests want every path of the optimiser after a few executions.
uint64_t scaled_for_tests(uint64_t work) { return work * hot_executions() / kHotExecutions; }
uint64_t unscaled(uint64_t executions) { return executions * kHotExecutions / hot_executions(); }

uint64_t executions_of(const Fragment& fragment) {
  const uint32_t by_samples = fragment.samples >= kHotSamples ? hot_executions() : 0;
  return std::max(fragment.counters != nullptr ? fragment.counters[0] : 0, by_samples);
}

bool is_hot(const Fragment& fragment) {
  return !fragment.stays_in_first_tier && executions_of(fragment) >= hot_executions();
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
      branch.wanted[way] = true;
      branch.counts[way] +=
          std::min<uint64_t>(branch.counts[1 - way] * share / (kCertain - share), 1 << 24);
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
    for (Range rest = {node.pc, graph.last_of(node).next_pc()}; rest.size() != 0;) {
      const uint64_t end = std::min(rest.end, page_of(rest.begin) + kPageSize);
      translator.cache().add_source(cluster, {std::exchange(rest.begin, end), end});
    }
  }
}

Cluster* compile(const Fragment& old, uint64_t executions, uint64_t work) {
  static constinit Graph graph;  // Too large for the runtime's stack.
  graph.plan = &translator.plan();
  graph.optimisations = translator.optimisations();
  graph.chaining = graph.may(wire::kReturnPairing) ? Chaining::kPaired : Chaining::kPlain;
  const Selection selection = select_blocks(graph, old.pc, unscaled(executions), unscaled(work));
  if (!selection.succeeded || !guard_returns(graph)) return nullptr;
  unroll_loops(graph);
  place_checks(graph);
  lay_out(graph);
  assign_registers(graph, state_at(old.entry));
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

bool Sampler::take(Fragment& fragment, uint64_t progress) {
  const uint64_t work = progress - std::exchange(last_, progress);
  Cluster* cluster = fragment.cluster;
  const bool settled = cluster != nullptr || fragment.stays_in_first_tier;
  interval_ = std::clamp<uint64_t>(settled ? interval_ + interval_ / 4 + 1 : interval_ / 2,
                                   hot_after() != 0 ? 1 : kShortestInterval,
                                   translator.plan().max_budget + kShortestInterval);
  // Other limits on the budget may make it run out a little sooner.
  next_ = progress + std::min<uint64_t>(interval_, 8 * kShortestInterval) * 3 / 4;
  if (fragment.superseded) return cluster != nullptr;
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
  if (fragment == nullptr || !translator.plan().has_second_tier) return;
  Cluster* old = fragment->cluster;
  if (old == nullptr) {
    if (is_hot(*fragment) && compile(*fragment, executions_of(*fragment), 0) == nullptr)
      fragment->stays_in_first_tier = true;
    return;
  }
  if (!needs_rebuilding(*old)) return;
  learn_from_side_exits(*old);
  if (Cluster* cluster = compile(*fragment, 0, old->earlier_work + old->work)) {
    constexpr uint8_t kMostDoublings = 24;
    cluster->rebuilds = std::min<uint8_t>(old->rebuilds + 1, kMostDoublings);
  } else {
    old->next_review = UINT64_MAX;
  }
}

}  // namespace perfslice::runtime
