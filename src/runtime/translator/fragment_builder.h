#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/small_vector.h"
#include "runtime/translator/assembly.h"
#include "runtime/translator/check_placement.h"
#include "runtime/translator/code_cache.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/critical_sections.h"
#include "runtime/translator/fragment.h"
#include "runtime/translator/probes.h"
#include "runtime/translator/profile.h"
#include "runtime/translator/scan.h"
#include "runtime/translator/tracing.h"
#include "runtime/translator/transfers.h"

namespace perfslice::runtime {

// Emits the code of one fragment, block by block.
class FragmentBuilder {
 public:
  FragmentBuilder(Assembly& code, const CountingPlan& plan, const CriticalSections& sections,
                  const Probes& probes, const CodeCache& cache, const Scan& scan,
                  TraceEmitter& trace, Profile& profile, Fragment& fragment);

  // The fragment's tables are taken from `records`.
  void build(Arena& records);

  std::span<const Branch> branches() const { return branches_; }

 private:
  Stage stage() const;
  void emit_verification();
  void emit_block(const BasicBlock& block);
  bool keeps_r11(const BasicBlock& block) const;
  EntryKind entry_after(const BasicBlock& block) const;
  DeferredCounts deferred_after(const BasicBlock& block, CountedBlock counted_block, bool check,
                                const Fragment* target) const;
  const Fragment* target_of(const BasicBlock& block) const;
  size_t profiling_index(const BasicBlock& block) const;
  void emit_profiling(bool flags_dead);
  void emit_instruction(size_t index);
  void emit_indirect_target(const DecodedInstruction& branch, RecoveryInfo& recovery);
  Displacement emit_conditional(const DecodedInstruction& branch);
  void emit_jump(uint64_t target);
  void emit_taken_edges();
  void emit_ending();
  void add_branch(Displacement displacement, uint64_t target, EntryKind entry);
  uint64_t pc_of(size_t index) const;
  uint16_t host_offset(const uint8_t* code) const;
  bool watchable() const;

  Assembly& code_;
  const CountingPlan& plan_;
  const CriticalSections& sections_;
  const Probes& probes_;
  const CodeCache& cache_;
  const Scan& scan_;
  TraceEmitter& trace_;
  Profile& profile_;
  Fragment& fragment_;
  // Without a last one that the runtime executes.
  std::span<const DecodedInstruction> instructions_;
  Chaining chaining_;
  CheckPlacement checks_;
  bool reachable_ = true;  // Control can fall through to the next byte emitted.
  bool uses_r11_;
  // The profile has yet to count the code since the entry, or since the last conditional branch.
  bool profile_due_ = false;
  uint32_t* next_counter_ = nullptr;
  DeferredCounts deferred_;
  EntryKind next_entry_;             // How the current block's jump enters its target.
  bool needs_target_check_ = false;  // For the next branch emitted; see Link.

  std::array<uint8_t, kMaxFragmentInstructions> events_;
  std::array<uint16_t, kMaxFragmentInstructions> landings_;
  SmallVector<Branch, kMaxFragmentInstructions + 1> branches_;
  std::array<uint8_t, kMaxFragmentInstructions> counted_edges_;  // Indices of `branches_`.
  size_t counted_edge_count_ = 0;
};

}  // namespace perfslice::runtime
