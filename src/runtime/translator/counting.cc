#include "runtime/translator/counting.h"

#include <bit>

namespace perfslice::runtime {

CounterUpdate::CounterUpdate(const CountingPlan& plan, CountedBlock block, bool check_budget,
                             int32_t before, int32_t after)
    : plan_(plan),
      block_(block),
      check_budget_(check_budget),
      deferred_(after),
      counter_step_(static_cast<int32_t>((block.size - block.earlier) << plan.instruction_shift()) +
                    before - after) {
  if (plan.traces) counter_step_ = 0;
  if (plan.events() == 0) return;
  sums_ = EventSums::from(block, block.earlier);
  if (plan.packed != 0) counter_step_ += static_cast<int32_t>(sums_[std::countr_zero(plan.packed)]);
  for (uint32_t at = block.earlier; at < block.size; ++at) {
    memory_events_ |= block.events[at] & plan.in_memory;
  }
}

void CounterUpdate::emit(Assembly& code, const Site& site) const {
  if (!site.keep_r11 || !site.flags_dead || code.r11() != R11::kProgram) code.load_counter();
  const bool checks = check_budget_ || check_clock();
  // A check without flags is repeated after its exit, so it must not come early.
  const int32_t uncounted =
      site.checks_deferred || (!site.flags_dead && deferred_ < 0) ? deferred_ : 0;
  if (site.flags_dead) {
    emit_with_flags(code, uncounted);
    if (checks) emit_stub(code, site, code.hot.here());
    return;
  }

  emit_flagless_updates(code);
  if (!checks) return;
  code.rcx.borrow();
  // The runtime refills both budgets, so the checks pass when the thread resumes at them.
  const uint8_t* resume = code.hot.here();
  emit_flagless_checks(code, site.island_follows, uncounted);
  emit_stub(code, site, resume);
}

void CounterUpdate::emit_with_flags(Assembly& code, int32_t uncounted) const {
  Emitter& out = code.hot;
  const auto branch_if_spent = [&] {
    out.bytes(0x0f, 0x80 + kConditionGreaterOrEqual);
    out.displacement().aim_at(code.cold.here());
  };
  for (unsigned rest = memory_events_ & ~plan_.clock_in_memory; rest != 0; rest &= rest - 1) {
    const unsigned event = std::countr_zero(rest);
    out.add(event_counter(event), static_cast<int32_t>(sums_[event]));
  }
  const auto update = [&](auto counter) {
    const bool compares = check_budget_ && uncounted != 0;
    if (counter_step_ != 0 || (check_budget_ && !compares)) out.add(counter, counter_step_);
    if (compares) out.compare(counter, -uncounted);
  };
  if (plan_.traces) {
    out.test(kR11);
  } else {
    code.r11() == R11::kCounter ? update(kR11) : update(kCounterSlot);
  }
  if (check_clock()) {
    const unsigned event = std::countr_zero(plan_.clock_in_memory);
    out.add(event_counter(event), static_cast<int32_t>(sums_[event]));
    branch_if_spent();
    if (check_budget_) out.test(kR11);
  }
  if (check_budget_) branch_if_spent();
}

void CounterUpdate::emit_flagless_updates(Assembly& code) const {
  Emitter& out = code.hot;
  if (counter_step_ != 0) out.load_address(kR11, Memory{kR11, counter_step_});
  for (unsigned rest = memory_events_; rest != 0; rest &= rest - 1) {
    const unsigned event = std::countr_zero(rest);
    code.rcx.borrow();
    out.load(kRcx, event_counter(event));
    out.load_address(kRcx, Memory{kRcx, static_cast<int32_t>(sums_[event])});
    out.store(event_counter(event), kRcx);
  }
}

void CounterUpdate::emit_flagless_checks(Assembly& code, bool island_follows,
                                         int32_t uncounted) const {
  Emitter& out = code.hot;
  const uint8_t* stub = code.cold.here();
  const uint8_t* to_stub = island_follows && !check_clock() ? nullptr : out.hidden_jump_to(stub);
  const auto branch_if_ecx_zero = [&] {
    out.bytes(kAddress32);
    to_stub != nullptr ? out.short_branch(kJumpIfRcxZero, to_stub) : code.branch_to_island(stub);
  };
  if (check_clock()) {
    out.load(kRcx, event_counter(std::countr_zero(plan_.clock_in_memory)));
    out.swap_bytes_of_rcx();
    branch_if_ecx_zero();
  }
  if (!check_budget_) return;
  if (uncounted != 0) {
    out.load_address(kRcx, Memory{kR11, uncounted});
    out.swap_bytes_of_rcx();
  } else if (code.may(wire::kRotateChecks)) {
    out.rotate_r11_to_rcx();
  } else {
    out.load(kRcx, kR11);
    out.swap_bytes_of_rcx();
  }
  branch_if_ecx_zero();
}

void CounterUpdate::emit_stub(Assembly& code, const Site& site, const uint8_t* resume) const {
  code.emit_exit(code.cold, {.pc = site.pc,
                             .cache_offset = code.space.offset_of(resume),
                             .deferred = deferred_,
                             .kind = ExitRecord::Kind::kCheck,
                             .watchable = site.watchable,
                             .size = static_cast<uint8_t>(block_.size),
                             .executed = static_cast<uint8_t>(site.executed)});
  if (plan_.events() == 0) return;
  for (uint32_t at = 0; at < block_.size; ++at) code.cold.bytes(block_.events[at]);
}

}  // namespace perfslice::runtime
