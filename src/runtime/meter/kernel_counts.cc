#include "runtime/meter/kernel_counts.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "runtime/meter/tick_clock.h"
#include "runtime/support/cpu.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

KernelCounts::KernelCounts(wire::EventSet events, wire::Channel& channel,
                           const wire::Counts& counts, bool on)
    : events_(events & wire::kAllKernelEvents),
      readings_(&channel.kernel_readings),
      on_(on),
      cpu_(current_cpu()),
      row_ticks_(counts[wire::kTicks]) {
  std::copy_n(&counts[wire::kTaskClock], row_.size(), row_.begin());
}

void KernelCounts::switch_to(bool on, wire::Counts& counts) {
  if (!active() || on == on_) return;
  read(counts, counts[wire::kTicks]);
  on_ = on;
}

void KernelCounts::notice_migration(wire::Counts& counts) {
  if ((events_ & bit(wire::kMigrations)) == 0) return;
  const uint32_t cpu = current_cpu();
  if (std::exchange(cpu_, cpu) != cpu && on_) ++counts[wire::kMigrations];
}

void KernelCounts::read(wire::Counts& counts, uint64_t ticks) {
  const auto take = [&](wire::Event event, uint64_t reading) {
    const uint64_t before = std::exchange((*readings_)[event - wire::kTaskClock], reading);
    if (on_) counts[event] += reading - std::min(before, reading);
  };
  if ((events_ & bit(wire::kTaskClock)) != 0) {
    take(wire::kTaskClock, clock_ns(CLOCK_THREAD_CPUTIME_ID));
  }
  if ((events_ & (bit(wire::kMigrations) - bit(wire::kPageFaults))) != 0) {
    rusage usage = {};
    sys(SYS_getrusage, RUSAGE_THREAD, &usage);
    take(wire::kPageFaults, usage.ru_minflt + usage.ru_majflt);
    take(wire::kMinorFaults, usage.ru_minflt);
    take(wire::kMajorFaults, usage.ru_majflt);
    take(wire::kContextSwitches, usage.ru_nvcsw + usage.ru_nivcsw);
  }
  notice_migration(counts);
  called_kernel_ = true;
  read_at_tsc_ = read_tsc();
  read_at_ticks_ = ticks;
}

void KernelCounts::read_if_older(uint64_t age, wire::Counts& counts, uint64_t ticks) {
  read_tsc() - read_at_tsc_ >= age ? read(counts, ticks) : notice_migration(counts);
}

void KernelCounts::end_row(uint64_t row_ticks, wire::Counts& counts, uint64_t ticks) {
  if (read_at_ticks_ != ticks) read(counts, ticks);
  const uint64_t begin = std::min(std::exchange(row_ticks_, row_ticks), row_ticks);
  for (size_t index = 0; index < row_.size(); ++index) {
    const uint64_t rest = counts[wire::kTaskClock + index] - row_[index];
    if (rest != 0)
      row_[index] += row_ticks < ticks ? scaled(rest, row_ticks - begin, ticks - begin) : rest;
  }
}

}  // namespace perfslice::runtime
