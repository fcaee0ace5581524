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
  if (fragment.entry == Entry::kSingleStep) return Chaining::kNone;
  return code.may(wire::kReturnPairing) ? Chaining::kPaired : Chaining::kUnpaired;
}

std::span<const Instruction> translated_part(const Scan& scan) {
  const std::span<const Instruction> all = scan.instructions();
  return all.first(all.size() - (all.back().shape.for_runtime() ? 1 : 0));
}

bool uses_r11(const Instruction& instruction) { return instruction.shape.uses(kR11); }

}  // namespace

FragmentBuilder::FragmentBuilder(Assembly& code, const CountingPlan& plan,
                                 const CriticalSections& sections, const Probes& probes,
                                 const CodeCache& cache, const Scan& scan, TraceEmitter& trace,
                                 Fragment& fragment)
    : code_(code),
      plan_(plan),
      sections_(sections),
      probes_(probes),
      cache_(cache),
      scan_(scan),
      trace_(trace),
      fragment_(fragment),
      instructions_(translated_part(scan)),
      chaining_(chaining_of(code, fragment)),
      checks_(code, plan, fragment, instructions_, chaining_),
      uses_r11_(std::ranges::any_of(instructions_, uses_r11)),
      owed_(fragment.owed),
      next_entry_(Entry::kJump) {}

void FragmentBuilder::build(Arena& records) {
  const size_t count = instructions_.size();
  fragment_.steps = records.take<Step>(count).data();
  fragment_.step_count = count;
  fragment_.source_size = scan_.source().size();
  for (size_t at = 0; at < count; ++at) events_[at] = instructions_[at].shape.events;
  if (plan_.traces) trace_.examine(instructions_, records);

  const uint8_t* start = emit_prologue(code_, fragment_.pc, fragment_.entry);
  fragment_.body = code_.hot.here();
  fragment_.prologue_size = fragment_.body - start;
  if (scan_.page_kind() != PageKind::kStable) emit_verification();

  for (Block block = {}; block.counted_end < count;) {
    emit_block(block = block_after(instructions_, block, plan_.counts_edges()));
  }
  if (reachable_) emit_ending();
  code_.place_island();
  emit_taken_edges();

  fragment_.host_size = host_offset(code_.hot.here());
  fragment_.landings = records.take<uint16_t>(fragment_.landing_count).data();
  for (size_t at = 0; at < fragment_.landing_count; ++at) fragment_.landings[at] = landings_[at];
}

// Compares the source with what was translated, four bytes at a time.
void FragmentBuilder::emit_verification() {
  Emitter& out = code_.hot;
  code_.rcx.borrow();
  code_.r10.borrow();
  code_.load_counter();
  const uint8_t* stale = code_.cold.here();
  code_.emit_exit(code_.cold, {.pc = scan_.pc(), .kind = Exit::Kind::kStale, .owed = owed_});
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

void FragmentBuilder::emit_block(const Block& block) {
  const Stretch stretch = {&events_[block.counted_begin],
                           static_cast<uint32_t>(block.counted_end - block.counted_begin)};
  next_entry_ = entry_after(block);
  const Fragment* target = target_of(block);
  const Check placed = checks_.decide(block, target);
  const bool check = placed == Check::kHere;
  relies_ = placed == Check::kAtTarget;
  if (block.begin == 0) fragment_.checks_first = check;
  const Owed owed_before = std::exchange(owed_, owed_after(block, stretch, check, target));
  const Charge charge(plan_, stretch, check, owed_before, owed_);
  if (plan_.traces) trace_.begin_block(code_, block.begin, block.end);

  const Shape last = block.end > block.begin ? instructions_[block.end - 1].shape : Shape{};
  const bool keep_r11 = keeps_r11(block);
  size_t place = charge.needed() ? block.begin : kNoPlace;
  bool flags_dead = false;
  if (charge.gains_from_dead_flags() ||
      (charge.needed() && keep_r11 && code_.r11() == R11::kProgram)) {
    const size_t dead =
        code_.may(wire::kFlagLiveness) ? dead_flags_place(instructions_, block) : kNoPlace;
    flags_dead = dead != kNoPlace;
    if (flags_dead) {
      place = dead;
    } else if (charge.gains_from_dead_flags()) {
      // Just before a return or an indirect branch, rcx is borrowed anyway.
      place = block.end - (last.flow != Flow::kNext ? 1 : 0);
    }
  }
  const bool island_follows =
      last.flow == Flow::kReturn || last.flow == Flow::kJump ||
      (last.flow == Flow::kCall && chaining_ != Chaining::kPaired) ||
      (last.flow == Flow::kIndirectJump && !last.needs_gs && !last.uses(kR11));

  for (size_t at = block.begin; at <= block.end; ++at) {
    if (at == place) {
      charge.emit(code_, {.pc = pc_of(at),
                          .executed = static_cast<uint32_t>(at - block.counted_begin),
                          .flags_dead = flags_dead,
                          .keep_r11 = keep_r11,
                          .watchable = watchable(),
                          .island_follows = island_follows});
    }
    if (at == block.end) break;
    fragment_.steps[at].charged = at >= place;
    fragment_.steps[at].owed = at >= place ? owed_ : owed_before;
    if (plan_.traces) trace_.before(code_, at);
    emit_instruction(at);
    if (plan_.traces) trace_.after(code_, at);
  }
  if (stretch.size != 0) fragment_.steps[block.counted_begin].starts_stretch = true;
}

// Counting in the Context is slower than in r11, but faster than changing r11 over and back.
bool FragmentBuilder::keeps_r11(const Block& block) const {
  if (!uses_r11_ || !code_.may(wire::kVersions) || plan_.traces) return false;
  if (plan_.in_memory != 0 || plan_.counts_edges()) return false;
  return plan_.defers ||
         std::ranges::any_of(instructions_.subspan(block.begin, block.end - block.begin), uses_r11);
}

Entry FragmentBuilder::entry_after(const Block& block) const {
  if (!code_.may(wire::kVersions) || plan_.models) return Entry::kJump;
  Shape all = {};
  for (size_t at = block.begin; at < block.end; ++at) {
    if (instructions_[at].shape.calls()) return Entry::kJump;
    all.registers |= instructions_[at].shape.registers;
  }
  if (keeps_r11(block) && (code_.r11() == R11::kProgram || all.uses(kR11)))
    return Entry::kJumpWithR11;
  return !code_.r10.clobbered() || all.uses(kR10) ? Entry::kJumpWithR10 : Entry::kJump;
}

// Where the block's jump leads, or else the end of the fragment; null if that is not known.
const Fragment* FragmentBuilder::target_of(const Block& block) const {
  if (block.end == block.begin) return nullptr;
  const Instruction& last = instructions_[block.end - 1];
  const bool jumps = last.shape.conditional() || last.shape.flow == Flow::kJump;
  if (!jumps && last.shape.flow != Flow::kNext) return nullptr;
  const uint64_t pc = jumps ? last.target() : last.next_pc();
  const bool to_itself = pc == fragment_.pc && next_entry_ == fragment_.entry;
  return to_itself ? &fragment_ : cache_.find(pc, next_entry_);
}

// A new fragment starts out owing whatever the first branch to it owes. Later branches settle the
// difference.
Owed FragmentBuilder::owed_after(const Block& block, Stretch stretch, bool check,
                                 const Fragment* known) const {
  if (!plan_.defers || chaining_ == Chaining::kNone) return {};
  const Instruction& last = instructions_[block.end - 1];
  const bool jumps = last.shape.conditional() || last.shape.flow == Flow::kJump;
  if (!jumps && last.shape.flow != Flow::kNext) return {};

  if (known != nullptr) return known->owed;
  const uint64_t target = jumps ? last.target() : last.next_pc();
  const uint32_t instructions = owed_.instructions + stretch.size;
  if (check || target <= last.pc || instructions > Owed::kMost) return {};
  const uint32_t packed =
      plan_.packed != 0 ? EventSums::from(stretch, 0)[std::countr_zero(plan_.packed)] : 0;
  return {static_cast<uint8_t>(instructions), static_cast<uint8_t>(owed_.packed + packed)};
}

void FragmentBuilder::emit_instruction(size_t index) {
  const Instruction& instruction = instructions_[index];
  const Shape& shape = instruction.shape;
  Step& step = fragment_.steps[index];
  step.host_offset = host_offset(code_.hot.here());
  step.events = shape.events;
  step.length = shape.length;
  step.traps = shape.traps;
  if (plan_.follows_stacks) {
    if (shape.calls()) code_.hot.clear(kLeftWithoutCallSlot);
    if (may_switch_stacks(instructions_.first(index + 1))) {
      code_.hot.store(kLeftStackSlot, kRsp);
      code_.hot.store(kLeftWithoutCallSlot, kRsp);
    }
  }

  switch (shape.flow) {
    case Flow::kNext: {
      const bool guarded = !sections_.empty() && sections_.containing(instruction.pc) != nullptr;
      return emit_copy(code_, instruction, step,
                       guarded ? std::optional(sections_.signature()) : std::nullopt);
    }
    case Flow::kBranch:
    case Flow::kCountBranch: {
      if (plan_.counts_edges()) counted_edges_[counted_edge_count_++] = branch_count_;
      code_.prepare(next_entry_);
      return add_branch(emit_conditional(instruction), instruction.target(), next_entry_);
    }
    case Flow::kCall:
    case Flow::kIndirectCall: {
      const auto [to_callee, guard] = emit_call(code_, instruction, step, chaining_);
      reachable_ = guard != nullptr;
      if (reachable_) landings_[fragment_.landing_count++] = host_offset(guard);
      if (shape.flow == Flow::kCall) add_branch(to_callee, instruction.target(), Entry::kCall);
      return;
    }
    case Flow::kJump:
      emit_jump(instruction.target());
      break;
    case Flow::kIndirectJump:
      emit_indirect_jump(code_, instruction, step, chaining_);
      break;
    default:
      emit_return(code_, instruction, step, chaining_);
  }
  reachable_ = false;
}

Displacement FragmentBuilder::emit_conditional(const Instruction& branch) {
  Emitter& out = code_.hot;
  const uint8_t opcode = branch.bytes[branch.shape.length - branch.shape.immediate_size - 1];
  if (branch.shape.flow == Flow::kBranch) return out.branch(opcode & 0xf);

  code_.rcx.assume_live();
  if (branch.shape.address32) out.bytes(kAddress32);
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
  const Charge charge(plan_, {&kEvents, 1}, plan_.check_every_block, {}, {});
  for (const uint8_t index : std::span(counted_edges_).first(counted_edge_count_)) {
    Branch& branch = branches_[index];
    branch.displacement.aim_at(code_.hot.here());
    code_.assume(branch.entry);
    charge.emit(
        code_,
        {.pc = branch.target, .executed = 1, .watchable = watchable(), .island_follows = true});
    code_.prepare(branch.entry);
    branch.displacement = code_.hot.jump();
    code_.place_island();
  }
}

void FragmentBuilder::emit_ending() {
  const Instruction& last = scan_.instructions().back();
  if (plan_.traces) trace_.fall_out(code_);
  relies_ = plan_.alternates && plan_.check_every_block && last.shape.calls();
  if (!last.shape.for_runtime()) return emit_jump(last.next_pc());
  code_.load_counter();
  code_.emit_exit(code_.hot, {.pc = last.pc,
                              .kind = Exit::Kind::kInstruction,
                              .flow = last.shape.flow,
                              .size = last.shape.length,
                              .owed = owed_});
}

void FragmentBuilder::add_branch(Displacement displacement, uint64_t target, Entry entry) {
  branches_[branch_count_++] = {displacement,
                                target,
                                entry,
                                owed_,
                                std::exchange(relies_, false),
                                probes_.arrives(fragment_.pc, target, entry == Entry::kCall)};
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
