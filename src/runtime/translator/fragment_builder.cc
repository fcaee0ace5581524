#include "runtime/translator/fragment_builder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/translator/code_analysis.h"
#include "runtime/translator/copying.h"
#include "runtime/translator/counting.h"

namespace perfslice::runtime {
namespace {

Chaining chaining_of(const Assembly& code, const Fragment& fragment) {
  if (fragment.entry == EntryKind::kSingleStep) return Chaining::kNone;
  return code.may(wire::kReturnPairing) ? Chaining::kPaired : Chaining::kPlain;
}

std::span<const DecodedInstruction> translated_part(const Scan& scan) {
  const std::span<const DecodedInstruction> all = scan.instructions();
  return all.first(all.size() - (all.back().form.for_runtime() ? 1 : 0));
}

bool uses_r11(const DecodedInstruction& instruction) { return instruction.form.uses(kR11); }

}  // namespace

FragmentBuilder::FragmentBuilder(Assembly& code, const CountingPlan& plan,
                                 const CriticalSections& sections, const Probes& probes,
                                 const CodeCache& cache, const Scan& scan, TraceEmitter& trace,
                                 Profile& profile, Fragment& fragment)
    : code_(code),
      plan_(plan),
      sections_(sections),
      probes_(probes),
      cache_(cache),
      scan_(scan),
      trace_(trace),
      profile_(profile),
      fragment_(fragment),
      instructions_(translated_part(scan)),
      chaining_(chaining_of(code, fragment)),
      checks_(code, plan, fragment, instructions_, chaining_),
      uses_r11_(std::ranges::any_of(instructions_, uses_r11)),
      deferred_(fragment.deferred),
      next_entry_(EntryKind::kJump) {}

void FragmentBuilder::build(Arena& records) {
  const size_t count = instructions_.size();
  fragment_.recovery_table = records.take<RecoveryInfo>(count).data();
  fragment_.instruction_count = count;
  fragment_.source_size = scan_.source().size();
  for (size_t at = 0; at < count; ++at) events_[at] = instructions_[at].form.events;
  if (plan_.traces) trace_.examine(instructions_, records);
  fragment_.stage = stage();
  if (fragment_.stage == Stage::kProfiled) {
    // Only code that checks is sampled, and an interpreter's handler may just jump on.
    fragment_.checks_first |= fragment_.entry == EntryKind::kIndirectJump;
    const size_t conditionals = std::ranges::count_if(
        instructions_, [](const auto& each) { return each.form.conditional(); });
    profile_due_ = conditionals != 0;
    if (profile_due_) fragment_.counters = next_counter_ = profile_.take_counters(conditionals + 1);
  }

  const uint8_t* start = emit_prologue(code_, fragment_.pc, fragment_.entry);
  fragment_.body = code_.hot.here();
  fragment_.prologue_size = fragment_.body - start;
  if (scan_.page_kind() != PageKind::kStable) emit_verification();

  for (BasicBlock block = {}; block.counted_end < count;) {
    emit_block(block = block_after(instructions_, block, plan_.counts_edges()));
  }
  if (profile_due_) emit_profiling(false);
  if (reachable_) emit_ending();
  code_.place_island();
  emit_taken_edges();

  fragment_.host_size = host_offset(code_.hot.here());
  fragment_.landings = records.take<uint16_t>(fragment_.landing_count).data();
  for (size_t at = 0; at < fragment_.landing_count; ++at) fragment_.landings[at] = landings_[at];
}

Stage FragmentBuilder::stage() const {
  const auto is_critical = [&](const DecodedInstruction& each) {
    return sections_.containing(each.pc) != nullptr;
  };
  if (!plan_.has_second_tier || chaining_ == Chaining::kNone ||
      scan_.page_kind() != PageKind::kStable ||
      (!sections_.empty() && std::ranges::any_of(instructions_, is_critical))) {
    return Stage::kFinal;
  }
  return profile_.covers(fragment_.pc) ? Stage::kProfiled : Stage::kUnprofiled;
}

// For code that may change: compares the source with what was translated, four bytes at a time.
void FragmentBuilder::emit_verification() {
  Emitter& out = code_.hot;
  code_.rcx.borrow();
  code_.r10.borrow();
  code_.load_counter();
  const uint8_t* stale = code_.cold.here();
  code_.emit_exit(code_.cold, {.pc = scan_.pc(),
                               .deferred = plan_.counter_step(deferred_),
                               .kind = ExitRecord::Kind::kStale});
  out.load_constant(kR10, scan_.pc());

  const std::span<const uint8_t> source = scan_.source();
  const size_t width = source.size() >= 4 ? 4 : 1;
  const uint8_t* to_stale = nullptr;
  for (size_t done = 0; done < source.size(); done += width) {
    const auto at = static_cast<int32_t>(std::min(done, source.size() - width));
    uint32_t expected = source[at];
    if (width == 4) {
      __builtin_memcpy(&expected, &source[at], sizeof expected);
      out.load32(kRcx, Memory{kR10, at});
    } else {
      out.bytes(0x41, 0x0f, 0xb6, 0x4a, at);  // movzx ecx, byte [r10 + at]
    }
    out.load_address32(kRcx, Memory{kRcx, static_cast<int32_t>(matched_value(code_) - expected)});
    emit_unless_matched(code_, stale, to_stale);
  }
}

void FragmentBuilder::emit_block(const BasicBlock& block) {
  const CountedBlock counted_block = {
      &events_[block.counted_begin],
      static_cast<uint32_t>(block.counted_end - block.counted_begin)};
  next_entry_ = entry_after(block);
  const Fragment* target = target_of(block);
  const Check placed = checks_.decide(block, target);
  const bool check = placed == Check::kHere;
  needs_target_check_ = placed == Check::kAtTarget;
  if (block.begin == 0) fragment_.checks_first = check;
  const DeferredCounts deferred_before =
      std::exchange(deferred_, deferred_after(block, counted_block, check, target));
  const CounterUpdate update(plan_, counted_block, check, plan_.counter_step(deferred_before),
                             plan_.counter_step(deferred_));
  if (plan_.traces) trace_.begin_block(code_, block.begin, block.end);

  const InstructionForm last =
      block.end > block.begin ? instructions_[block.end - 1].form : InstructionForm{};
  const bool keep_r11 = keeps_r11(block);
  size_t update_index = update.needed() ? block.begin : kNoIndex;
  bool flags_dead = false;
  if (update.gains_from_dead_flags() ||
      (update.needed() && keep_r11 && code_.r11() == R11::kProgram)) {
    const size_t dead =
        code_.may(wire::kFlagLiveness) ? dead_flags_index(instructions_, block) : kNoIndex;
    flags_dead = dead != kNoIndex;
    if (flags_dead) {
      update_index = dead;
    } else if (update.gains_from_dead_flags()) {
      // The update goes just before the branch, where a return or an indirect branch borrows rcx
      // anyway.
      update_index = block.end - (last.flow != ControlFlow::kNext ? 1 : 0);
    }
  }
  const bool island_follows =
      last.flow == ControlFlow::kReturn || last.flow == ControlFlow::kJump ||
      (last.flow == ControlFlow::kCall && chaining_ != Chaining::kPaired) ||
      (last.flow == ControlFlow::kIndirectJump && !last.needs_gs && !last.uses(kR11));

  const size_t profiled = profile_due_ ? profiling_index(block) : kNoIndex;
  for (size_t at = block.begin; at <= block.end; ++at) {
    if (at == profiled) emit_profiling(instructions_[at].form.kills_flags);
    if (at == update_index) {
      update.emit(code_, {.pc = pc_of(at),
                          .executed = static_cast<uint32_t>(at - block.counted_begin),
                          .flags_dead = flags_dead,
                          .keep_r11 = keep_r11,
                          .watchable = watchable(),
                          .island_follows = island_follows});
    }
    if (at == block.end) break;
    const bool counted = at >= update_index;
    fragment_.recovery_table[at] = {.deferred = counted ? deferred_ : deferred_before,
                                    .events = instructions_[at].form.events,
                                    .length = instructions_[at].form.length,
                                    .counted = counted,
                                    .traps = instructions_[at].form.traps};
    if (plan_.traces) trace_.before(code_, at);
    emit_instruction(at);
    if (plan_.traces) trace_.after(code_, at);
  }
  if (counted_block.size != 0) fragment_.recovery_table[block.counted_begin].starts_block = true;
  if (last.conditional()) profile_due_ = fragment_.counters != nullptr;
}

// Where the block's execution is counted for the profile. kNoIndex leaves that to the next block,
// which always follows and may have dead flags.
size_t FragmentBuilder::profiling_index(const BasicBlock& block) const {
  for (size_t at = block.begin; at < block.end; ++at) {
    if (instructions_[at].form.kills_flags && code_.may(wire::kFlagLiveness)) return at;
  }
  const bool goes_on =
      block.end < instructions_.size() && !instructions_[block.end - 1].form.conditional();
  return goes_on ? kNoIndex : block.begin;
}

void FragmentBuilder::emit_profiling(bool flags_dead) {
  emit_increment(code_, next_counter_++, flags_dead);
  profile_due_ = false;
}

// Counting in the Context is slower than in r11, but faster than swapping r11 out and back.
bool FragmentBuilder::keeps_r11(const BasicBlock& block) const {
  if (!uses_r11_ || !code_.may(wire::kVersions) || plan_.traces) return false;
  if (plan_.in_memory != 0 || plan_.counts_edges()) return false;
  return plan_.defers ||
         std::ranges::any_of(instructions_.subspan(block.begin, block.end - block.begin), uses_r11);
}

EntryKind FragmentBuilder::entry_after(const BasicBlock& block) const {
  if (!code_.may(wire::kVersions) || plan_.models) return EntryKind::kJump;
  InstructionForm all = {};
  for (size_t at = block.begin; at < block.end; ++at) {
    if (instructions_[at].form.calls()) return EntryKind::kJump;
    all.registers |= instructions_[at].form.registers;
  }
  if (keeps_r11(block) && (code_.r11() == R11::kProgram || all.uses(kR11)))
    return EntryKind::kJumpWithR11;
  return !code_.r10.clobbered() || all.uses(kR10) ? EntryKind::kJumpWithR10 : EntryKind::kJump;
}

// The fragment to which the block jumps, or falls out at the end; null if there is none yet.
const Fragment* FragmentBuilder::target_of(const BasicBlock& block) const {
  if (block.end == block.begin) return nullptr;
  const DecodedInstruction& last = instructions_[block.end - 1];
  const bool jumps = last.form.conditional() || last.form.flow == ControlFlow::kJump;
  if (!jumps && last.form.flow != ControlFlow::kNext) return nullptr;
  const uint64_t pc = jumps ? last.target() : last.next_pc();
  const bool to_itself = pc == fragment_.pc && next_entry_ == fragment_.entry;
  return to_itself ? &fragment_ : cache_.find(pc, next_entry_);
}

// A new fragment takes its deferred counts from the first branch to it. Later branches adjust the
// counter to match.
DeferredCounts FragmentBuilder::deferred_after(const BasicBlock& block, CountedBlock counted_block,
                                               bool check, const Fragment* known) const {
  if (!plan_.defers || chaining_ == Chaining::kNone) return {};
  const DecodedInstruction& last = instructions_[block.end - 1];
  const bool jumps = last.form.conditional() || last.form.flow == ControlFlow::kJump;
  if (!jumps && last.form.flow != ControlFlow::kNext) return {};

  if (known != nullptr) return known->deferred;
  const uint64_t target = jumps ? last.target() : last.next_pc();
  const uint32_t instructions = deferred_.instructions + counted_block.size;
  if (check || target <= last.pc || instructions > DeferredCounts::kMost) return {};
  const uint32_t packed =
      plan_.packed != 0 ? EventSums::from(counted_block, 0)[std::countr_zero(plan_.packed)] : 0;
  return {static_cast<uint8_t>(instructions), static_cast<uint8_t>(deferred_.packed + packed)};
}

void FragmentBuilder::emit_instruction(size_t index) {
  const DecodedInstruction& instruction = instructions_[index];
  const InstructionForm& form = instruction.form;
  RecoveryInfo& recovery = fragment_.recovery_table[index];
  recovery.host_offset = host_offset(code_.hot.here());
  if (plan_.follows_stacks) emit_stack_notes(code_, instructions_.first(index + 1));

  switch (form.flow) {
    case ControlFlow::kNext: {
      const bool guarded = !sections_.empty() && sections_.containing(instruction.pc) != nullptr;
      return emit_copy(code_, instruction, recovery,
                       guarded ? std::optional(sections_.signature()) : std::nullopt);
    }
    case ControlFlow::kBranch:
    case ControlFlow::kCountBranch: {
      if (plan_.counts_edges()) counted_edges_[counted_edge_count_++] = branches_.size();
      code_.prepare(next_entry_);
      return add_branch(emit_conditional(instruction), instruction.target(), next_entry_);
    }
    case ControlFlow::kCall:
    case ControlFlow::kIndirectCall: {
      const bool direct = form.flow == ControlFlow::kCall;
      if (!direct) emit_indirect_target(instruction, recovery);
      const auto [to_callee, guard] =
          direct ? emit_direct_call(code_, instruction, recovery, chaining_)
                 : emit_indirect_call(code_, instruction, chaining_);
      reachable_ = guard != nullptr;
      if (reachable_) landings_[fragment_.landing_count++] = host_offset(guard);
      if (direct) add_branch(to_callee, instruction.target(), EntryKind::kCall);
      return;
    }
    case ControlFlow::kJump:
      emit_jump(instruction.target());
      break;
    case ControlFlow::kIndirectJump:
      if (fragment_.stage == Stage::kProfiled) {
        if (const auto jump = table_jump_in(instructions_.first(index + 1)))
          profile_.emit_table_note(code_, instruction.pc, jump->base);
      }
      emit_indirect_target(instruction, recovery);
      emit_indirect_jump(code_, instruction, chaining_);
      break;
    default:
      emit_return(code_, instruction, recovery, chaining_);
  }
  reachable_ = false;
}

void FragmentBuilder::emit_indirect_target(const DecodedInstruction& branch,
                                           RecoveryInfo& recovery) {
  emit_target_load(code_, branch, recovery);
  // A fixed pointer, as in the PLT, can be read when the second tier wants to know.
  if (fragment_.stage == Stage::kProfiled && !branch.form.rip_relative)
    profile_.emit_target_log(code_, branch.pc);
}

Displacement FragmentBuilder::emit_conditional(const DecodedInstruction& branch) {
  Emitter& out = code_.hot;
  const uint8_t opcode = branch.bytes[branch.form.length - branch.form.immediate_size - 1];
  if (branch.form.flow == ControlFlow::kBranch) return out.branch(opcode & 0xf);

  code_.rcx.assume_live();
  if (branch.form.address32) out.bytes(kAddress32);
  uint8_t* taken = out.short_branch_forward(opcode);
  uint8_t* not_taken = out.short_branch_forward(kShortJump);
  out.land(taken);
  const Displacement displacement = out.jump();
  out.land(not_taken);
  return displacement;
}

void FragmentBuilder::emit_jump(uint64_t target) {
  code_.prepare(next_entry_);
  add_branch(code_.hot.jump(), target, next_entry_);
}

// Sends each conditional branch through code that counts it as taken.
void FragmentBuilder::emit_taken_edges() {
  constexpr uint8_t kEvents =
      bit(wire::kBranches) | bit(wire::kConditionalBranches) | bit(wire::kTakenBranches);
  const CounterUpdate update(plan_, {&kEvents, 1}, plan_.check_every_block, 0, 0);
  for (const uint8_t index : std::span(counted_edges_).first(counted_edge_count_)) {
    Branch& branch = branches_[index];
    branch.displacement.aim_at(code_.hot.here());
    code_.assume(branch.entry);
    update.emit(
        code_,
        {.pc = branch.target, .executed = 1, .watchable = watchable(), .island_follows = true});
    code_.prepare(branch.entry);
    branch.displacement = code_.hot.jump();
    code_.place_island();
  }
}

void FragmentBuilder::emit_ending() {
  const DecodedInstruction& last = scan_.instructions().back();
  if (plan_.traces) trace_.fall_out(code_);
  needs_target_check_ = plan_.alternates && plan_.check_every_block && last.form.calls();
  if (!last.form.for_runtime()) return emit_jump(last.next_pc());
  code_.load_counter();
  code_.emit_exit(code_.hot, {.pc = last.pc,
                              .deferred = plan_.counter_step(deferred_),
                              .kind = ExitRecord::Kind::kInstruction,
                              .flow = last.form.flow,
                              .size = last.form.length});
}

void FragmentBuilder::add_branch(Displacement displacement, uint64_t target, EntryKind entry) {
  const bool calls = entry == EntryKind::kCall;
  // A single step's call is a plain one, even where the others are paired.
  if (calls && chaining_ == Chaining::kNone) entry = EntryKind::kJump;
  branches_.push_back({displacement, target, entry, deferred_,
                       std::exchange(needs_target_check_, false),
                       probes_.arrives(fragment_.pc, target, calls)});
}

uint64_t FragmentBuilder::pc_of(size_t index) const {
  return index < instructions_.size() ? instructions_[index].pc : instructions_.back().next_pc();
}

uint16_t FragmentBuilder::host_offset(const uint8_t* code) const {
  return static_cast<uint16_t>(code - fragment_.body);
}

bool FragmentBuilder::watchable() const {
  return scan_.page_kind() == PageKind::kWatchable && code_.may(wire::kWatching);
}

}  // namespace perfslice::runtime
