#pragma once

#include <cstdint>

#include "runtime/translator/assembly.h"
#include "runtime/translator/counting_plan.h"

namespace perfslice::runtime {

// The one place in a block where its instructions are counted.
class CounterUpdate {
 public:
  // `before` is owed when the block starts, and `after` is to be owed when it ends.
  CounterUpdate(const CountingPlan& plan, CountedBlock block, bool check_budget,
                DeferredCounts before, DeferredCounts after);

  bool needed() const { return counter_step_ != 0 || gains_from_dead_flags(); }

  // If not, it is one `lea`, which can stand anywhere.
  bool gains_from_dead_flags() const { return check_budget_ || memory_events_ != 0; }

  struct Site {
    uint64_t pc;        // Of the program's next instruction.
    uint32_t executed;  // Of the stretch.
    bool flags_dead;
    bool keep_r11;  // Count in the Context rather than take r11 back from the program.
    bool watchable;
    bool island_follows;  // See Assembly::branch_to_island.
  };
  void emit(Assembly& code, const Site& site) const;

 private:
  bool check_clock() const { return (memory_events_ & plan_.clock_in_memory) != 0; }
  void emit_with_flags(Assembly& code) const;
  void emit_flagless_updates(Assembly& code) const;
  void emit_flagless_checks(Assembly& code, bool island_follows) const;
  void emit_stub(Assembly& code, const Site& site, const uint8_t* resume) const;

  const CountingPlan& plan_;
  CountedBlock block_;
  bool check_budget_;
  DeferredCounts deferred_;
  EventSums sums_;
  uint8_t memory_events_ = 0;  // Those in memory that the stretch has.
  int32_t counter_step_;
};

}  // namespace perfslice::runtime
