#include "runtime/translator/fragment_builder.h"

#include <algorithm>

#include "runtime/translator/copying.h"
#include "runtime/translator/counting.h"

namespace perfslice::runtime {
namespace {

constexpr size_t kNoPlace = ~size_t{0};

Chaining chaining_of(const Assembly& code, const Fragment& fragment) {
  if (fragment.single_step) return Chaining::kNone;
  return code.may(wire::kReturnPairing) ? Chaining::kPaired : Chaining::kUnpaired;
}

bool uses_r11(const Instruction& instruction) { return instruction.shape.uses(kR11); }

}  // namespace

FragmentBuilder::FragmentBuilder(Assembly& code, const CountingPlan& plan,
                                 const CriticalSections& sections, const Scan& scan,
                                 Fragment& fragment)
    : code_(code),
      plan_(plan),
      sections_(sections),
      scan_(scan),
      fragment_(fragment),
      instructions_(scan.instructions()),
      chaining_(chaining_of(code, fragment)) {
  if (instructions_.back().shape.for_engine()) {
    instructions_ = instructions_.first(instructions_.size() - 1);
  }
}

void FragmentBuilder::build(Entry entry, Arena& records) {
  const size_t count = instructions_.size();
  fragment_.steps = records.take<Step>(count).data();
  fragment_.step_count = count;
  fragment_.source_size = scan_.source().size();
  for (size_t at = 0; at < count; ++at) events_[at] = instructions_[at].shape.events;

  emit_prologue(code_, fragment_, entry);
  fragment_.entry(Entry::kPlain) = code_.hot.here();
  if (scan_.page_kind() != PageKind::kStable) emit_verification();

  Block block = {};
  while (block.counted_end < count) {
    block = {.begin = block.end, .end = block.end, .counted_begin = block.counted_end};
    while (block.end < count && instructions_[block.end++].shape.flow == Flow::kNext) {
    }
    const bool ends_in_edges = block.end > block.begin && plan_.counts_edges() &&
                               instructions_[block.end - 1].shape.conditional();
    block.counted_end = block.end - (ends_in_edges ? 1 : 0);
    emit_block(block);
  }
  if (reachable_) emit_ending();
  emit_taken_edges();

  fragment_.host_size = host_offset(code_.hot.here());
  fragment_.landings = records.take<uint16_t>(fragment_.landing_count).data();
  for (size_t at = 0; at < fragment_.landing_count; ++at) fragment_.landings[at] = landings_[at];
}

// Compares the source with what was translated, four bytes at a time.
void FragmentBuilder::emit_verification() {
  Emitter& out = code_.hot;
  const uint8_t* stale = code_.cold.here();
  code_.space.emit_exit(code_.cold, code_.space.leave_both_saved,
                        {.pc = scan_.pc(), .kind = Exit::Kind::kStale});
  code_.borrow_rcx();
  code_.borrow_r11();
  out.load_constant(kR11, scan_.pc());

  const std::span<const uint8_t> source = scan_.source();
  const size_t width = source.size() >= 4 ? 4 : 1;
  const uint8_t* to_stale = nullptr;
  for (size_t done = 0; done < source.size(); done += width) {
    const auto at = static_cast<int32_t>(std::min(done, source.size() - width));
    constexpr ptrdiff_t kShortReach = 100;
    if (to_stale == nullptr || out.here() - to_stale > kShortReach) {
      to_stale = out.hidden_jump_to(stale);
    }
    uint32_t expected = source[at];
    if (width == 4) {
      __builtin_memcpy(&expected, &source[at], sizeof expected);
      out.load32(kRcx, Memory{kR11, at});
    } else {
      out.bytes(0x41, 0x0f, 0xb6, 0x4b, at);  // movzx ecx, byte [r11 + at]
    }
    out.load_address32(kRcx, Memory{kRcx, static_cast<int32_t>(matched_value(code_) - expected)});
    emit_unless_matched(code_, to_stale);
  }
}

void FragmentBuilder::emit_block(const Block& block) {
  const Stretch stretch = {&events_[block.counted_begin],
                           static_cast<uint32_t>(block.counted_end - block.counted_begin)};
  const Charge charge(plan_, stretch, needs_check(block));

  size_t place = block.begin;
  bool flags_dead = false;
  if (charge.gains_from_dead_flags()) {
    place = dead_flags_place(block);
    flags_dead = place != kNoPlace;
    // Just before a call or return, rcx is borrowed anyway.
    const bool transfers =
        block.end > block.begin && instructions_[block.end - 1].shape.flow != Flow::kNext;
    if (!flags_dead) place = block.end - (transfers ? 1 : 0);
  }

  for (size_t at = block.begin; at <= block.end; ++at) {
    if (at == place) {
      charge.emit(code_, {.pc = pc_of(at),
                          .executed = static_cast<uint32_t>(at - block.counted_begin),
                          .flags_dead = flags_dead,
                          .watchable = watchable()});
    }
    if (at == block.end) break;
    fragment_.steps[at].charged = at >= place;
    emit_instruction(at);
  }
  if (stretch.size != 0) fragment_.steps[block.counted_begin].starts_stretch = true;
}

// Every cycle of the program has a backward or an indirect branch.
bool FragmentBuilder::needs_check(const Block& block) const {
  if (plan_.check_every_block) return true;
  if (block.end == instructions_.size() && scan_.cut_short()) return true;
  if (block.end == block.begin) return false;

  const Instruction& last = instructions_[block.end - 1];
  uint64_t furthest = last.next_pc();
  switch (last.shape.flow) {
    case Flow::kNext:
      break;
    case Flow::kIndirectJump:
    case Flow::kIndirectCall:
    case Flow::kReturn:
      return true;
    default:
      if (last.target() <= last.pc) return true;
      furthest = std::max(furthest, last.target());
  }
  return plan_.packed != 0 && (pc_of(block.begin) ^ furthest) >= CountingPlan::kCheckedStretch;
}

// The place is right before an instruction that sets the flags, so that no other can fault and show
// ours. Where the block uses r11, it is best outside that part.
size_t FragmentBuilder::dead_flags_place(const Block& block) const {
  if (!code_.may(wire::kFlagLiveness)) return kNoPlace;
  const auto code = instructions_.subspan(block.begin, block.end - block.begin);
  const size_t first_use = std::ranges::find_if(code, uses_r11) - code.begin();
  const size_t uses_end = code.rend() - std::find_if(code.rbegin(), code.rend(), uses_r11);

  size_t best = kNoPlace;
  int best_score = 0;
  for (size_t at = 0; at < code.size(); ++at) {
    const Shape& shape = code[at].shape;
    if (!shape.kills_flags) continue;
    const bool outside = at <= first_use || at >= uses_end;
    const int score = (outside ? 2 : 0) + (shape.events == 0 ? 1 : 0);
    if (score < best_score) continue;
    best = block.begin + at;
    best_score = score;
  }
  return best;
}

void FragmentBuilder::emit_instruction(size_t index) {
  const Instruction& instruction = instructions_[index];
  const Shape& shape = instruction.shape;
  Step& step = fragment_.steps[index];
  step.host_offset = host_offset(code_.hot.here());
  step.events = shape.events;
  step.length = shape.length;
  step.traps = shape.traps;

  switch (shape.flow) {
    case Flow::kNext: {
      const bool guarded = !sections_.empty() && sections_.containing(instruction.pc) != nullptr;
      return emit_copy(code_, instruction, step,
                       guarded ? std::optional(sections_.signature()) : std::nullopt);
    }
    case Flow::kBranch:
    case Flow::kCountBranch:
      if (plan_.counts_edges()) counted_edges_[counted_edge_count_++] = branch_count_;
      return add_branch(emit_conditional(instruction), instruction.target());
    case Flow::kCall:
    case Flow::kIndirectCall: {
      const auto [to_callee, guard] = emit_call(code_, instruction, step, chaining_);
      reachable_ = guard != nullptr;
      if (reachable_) landings_[fragment_.landing_count++] = host_offset(guard);
      if (shape.flow == Flow::kCall) {
        add_branch(to_callee, instruction.target(), reachable_ ? Entry::kCall : Entry::kPlain);
      }
      return;
    }
    case Flow::kJump:
      code_.settle();
      add_branch(code_.hot.jump(), instruction.target());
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
  code_.settle();
  const uint8_t opcode = branch.bytes[branch.shape.length - branch.shape.immediate_size - 1];
  if (branch.shape.flow == Flow::kBranch) return out.branch(opcode & 0xf);

  if (branch.shape.address32) out.bytes(kAddress32);
  uint8_t* taken = out.short_branch_forward(opcode);
  uint8_t* not_taken = out.short_branch_forward(kShortJump);
  out.land(taken);
  const Displacement displacement = out.jump();
  out.land(not_taken);
  return displacement;
}

// Sends each conditional branch through code that counts it as taken.
void FragmentBuilder::emit_taken_edges() {
  constexpr uint8_t kEvents =
      bit(wire::kBranches) | bit(wire::kConditionalBranches) | bit(wire::kTakenBranches);
  const Charge charge(plan_, {&kEvents, 1}, plan_.check_every_block);
  for (const uint8_t index : std::span(counted_edges_).first(counted_edge_count_)) {
    Branch& branch = branches_[index];
    branch.displacement.aim_at(code_.hot.here());
    code_.start_settled();
    charge.emit(code_, {.pc = branch.target, .executed = 1, .watchable = watchable()});
    code_.settle();
    branch.displacement = code_.hot.jump();
  }
}

void FragmentBuilder::emit_ending() {
  code_.settle();
  const Instruction& last = scan_.instructions().back();
  if (!last.shape.for_engine()) return add_branch(code_.hot.jump(), last.next_pc());
  code_.space.emit_exit(code_.hot, code_.space.leave,
                        {.pc = last.pc,
                         .kind = Exit::Kind::kInstruction,
                         .flow = last.shape.flow,
                         .size = last.shape.length});
}

void FragmentBuilder::add_branch(Displacement displacement, uint64_t target, Entry entry) {
  branches_[branch_count_++] = {displacement, target, entry};
}

uint64_t FragmentBuilder::pc_of(size_t index) const {
  return index < instructions_.size() ? instructions_[index].pc : instructions_.back().next_pc();
}

uint16_t FragmentBuilder::host_offset(const uint8_t* code) const {
  return static_cast<uint16_t>(code - fragment_.body());
}

bool FragmentBuilder::watchable() const {
  return scan_.page_kind() == PageKind::kWatchable && code_.may(wire::kWatching);
}

}  // namespace perfslice::runtime
