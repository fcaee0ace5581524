#pragma once

#include <cstdint>

#include "runtime/meter/kernel_counts.h"
#include "runtime/meter/sampler.h"
#include "runtime/meter/tick_clock.h"
#include "runtime/translator/counting_plan.h"
#include "wire/session.h"

namespace perfslice::runtime {

// A thread's cumulative count of every event. The collectors add what instructions cause. Ticks
// and the kernel's events are *polled* instead: this class reads them at exits to the runtime.
class ThreadCounts {
 public:
  ThreadCounts() = default;
  // `totals` are the thread's counts before execve, or zeros.
  ThreadCounts(const wire::Config& config, wire::Channel& channel, const wire::Counts& totals);

  const wire::Counts& all() const { return counts_; }
  uint64_t operator[](size_t event) const { return counts_[event]; }
  uint64_t& operator[](size_t event) { return counts_[event]; }

  // `sums` are the events of those instructions. A `sign` of -1 takes them back.
  void add(EventSums sums, uint32_t instructions, int sign);
  void add_instruction(uint8_t events, int sign) { add(EventSums::from({&events, 1}, 0), 1, sign); }

  // A function from an event to its count before the latest `instructions`, whose events are
  // `sums`.
  auto before(EventSums sums, uint64_t instructions, uint64_t cycles) const {
    return [this, sums, instructions, cycles](wire::Event event) {
      if (event == wire::kCycles) return cycles;
      if (event == wire::kInstructions) return counts_[event] - instructions;
      if (event >= wire::kFirstModelled)
        return modelled_at(event, counts_[wire::kInstructions] - instructions);
      return event < wire::kInstructions ? counts_[event] - sums[event] : counts_[event];
    };
  }
  // The same, without the part of `block` that has been counted but has yet to run.
  auto executed(CountedBlock block) const {
    return before(EventSums::from(block, block.executed), block.size - block.executed,
                  counts_[wire::kCycles]);
  }
  uint64_t ticks_at(uint64_t cycles) const { return timed_ ? ticks_.ticks_at(cycles) : 0; }

  const Sampler& sampler() const { return sampler_; }
  void start_sampling(const wire::Config& config, uint64_t seed, wire::SamplingSums& sums,
                      uint64_t memory) {
    sampler_ = Sampler(config.sampling, config.events, counts_, seed, sums, memory);
  }
  void visit(uint64_t pc) { sampler_.visit(counts_, pc); }
  // Brings the modelled counts up to date, and starts the Sampler's next stage if that is due.
  void follow_sampler() {
    if (!sampler_.active()) return;
    // The check that found the end had counted its block ahead, and would do so again for ever.
    constexpr uint64_t kTakenBack = 256;
    counts_[wire::kInstructions] + kTakenBack >= sampler_.end_of_stage() ? sampler_.advance(counts_)
                                                                         : sampler_.settle(counts_);
  }
  // A modelled event's count, with what the Sampler makes of it up to that instruction.
  uint64_t modelled_at(wire::Event event, uint64_t instructions) const {
    return counts_[event] + sampler_.unsettled(event, instructions);
  }

  bool timed() const { return timed_; }
  // Ticks are counted from now on, though they are not a column.
  void start_timing();
  bool has_kernel_events() const { return kernel_.active(); }
  void switch_kernel_events(bool on) { kernel_.switch_to(on, counts_); }

  // Adds the time up to `now`, as TickClock::update() does, and reads the kernel's events if those
  // are `kernel_age` ticks old. Returns whether reading the time took a system call.
  bool poll(uint64_t now, uint64_t instructions, uint64_t kernel_age);
  // The same for time that is not counted, as outside --region.
  bool poll_outside(uint64_t now);
  uint64_t outside_cycles() const { return outside_cycles_; }
  void poll_kernel() { kernel_.read(counts_, ticks_.ticks()); }
  // Before translated code goes on. The time since poll() is left out of the count. Returns whether
  // this, or reading the kernel's events, took a system call.
  bool resume_time() {
    const bool read_kernel = kernel_.take_called_kernel();
    return (timed_ && ticks_.resume()) || read_kernel;
  }
  void note_translation() { ticks_.note_translation(); }
  // See TickClock::unsuspicious_instructions().
  uint64_t unsuspicious_instructions(uint64_t latest) const {
    return ticks_.unsuspicious_instructions(latest);
  }

  // A row ends. Returns its `flags`, with kRowEstimated only if a column is affected.
  uint64_t end_row(uint64_t flags) {
    if (!ticks_are_column_ && !kernel_.active()) flags &= ~wire::kRowEstimated;
    return ticks_.end_row() && ticks_are_column_ ? flags | wire::kRowEstimated : flags;
  }
  // The kernel's events as of the end of a row, at `row_ticks`.
  const KernelCounts& end_kernel_row(uint64_t row_ticks) {
    kernel_.end_row(row_ticks, counts_, ticks_.ticks());
    return kernel_;
  }

 private:
  bool timed_ = false;
  bool ticks_are_column_ = false;
  TickClock ticks_;
  uint64_t outside_cycles_ = 0;
  uint64_t outside_at_start_ = 0;
  KernelCounts kernel_;
  wire::Counts counts_ = {};
  Sampler sampler_;
};

}  // namespace perfslice::runtime
