#pragma once

#include <cstdint>

#include "runtime/translator/assembly.h"
#include "runtime/translator/counting_plan.h"

namespace perfslice::runtime {

// The code that counts one basic block, and perhaps checks the budget.
class CounterUpdate {
 public:
  // `before` and `after` are what is deferred at the block's start and at its end.
  CounterUpdate(const CountingPlan& plan, CountedBlock block, bool check_budget, int32_t before,
                int32_t after);

  bool needed() const { return counter_step_ != 0 || gains_from_dead_flags(); }

  // Otherwise the update is one `lea`, which can stand anywhere.
  bool gains_from_dead_flags() const { return check_budget_ || memory_events_ != 0; }

  struct Site {
    uint64_t pc;        // The address of the program's next instruction.
    uint32_t executed;  // How many of the block's instructions come before the update.
    bool flags_dead;
    bool keep_r11;  // r11 stays the program's, and the counter in the Context is updated.
    bool watchable;
    bool island_follows;   // See Assembly::branch_to_island.
    bool checks_deferred;  // The check includes what is deferred, which costs an instruction.
  };
  void emit(Assembly& code, const Site& site) const;

 private:
  bool check_clock() const { return (memory_events_ & plan_.clock_in_memory) != 0; }
  void emit_with_flags(Assembly& code, int32_t uncounted) const;
  void emit_flagless_updates(Assembly& code) const;
  void emit_flagless_checks(Assembly& code, bool island_follows, int32_t uncounted) const;
  void emit_stub(Assembly& code, const Site& site, const uint8_t* resume) const;

  const CountingPlan& plan_;
  CountedBlock block_;
  bool check_budget_;
  int32_t deferred_;
  EventSums sums_;
  uint8_t memory_events_ = 0;  // The block's events that have counters in the Context.
  int32_t counter_step_;
};

}  // namespace perfslice::runtime
