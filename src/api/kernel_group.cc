#include "api/kernel_group.h"

#include <algorithm>
#include <utility>

#include "api/counter_switch.h"
#include "core/column.h"
#include "core/error.h"
#include "core/schedule.h"
#include "core/text.h"
#include "os/perf_event.h"

namespace perfslice::api {
namespace {

// Other events vary too much from call to call for an overhead to be subtracted.
bool repeats_exactly(const Column& column) { return is_repeatable(column.event); }

// The code that a program runs between two macros, including the PLT. It is not inlined, so that
// the compiler can move nothing into it, and its markers have a number that no host acts on.
[[gnu::noinline]] void leave_and_enter() {
  perfslice_leave();
  PERFSLICE_MARKER_(0);
  PERFSLICE_MARKER_(0);
  perfslice_enter();
  asm volatile("");  // Not a tail call.
}

}  // namespace

KernelGroup::KernelGroup(std::span<const Column> columns, uint64_t period)
    : words_(kHeaderWords + columns.size()), tolls_(columns.size()), own_(columns.size()) {
  for (const Column& column : columns) {
    perf_event_attr attributes = perf_attributes(std::get<PerfEncoding>(column.encoding));
    attributes.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.disabled = events_.empty();
    attributes.sample_period = events_.empty() ? period : 0;
    // Pinned, since a multiplexed alarm would fire late.
    attributes.pinned = events_.empty() && period != 0;
    Descriptor event = open_perf_event(attributes, {}, events_.empty() ? -1 : leader().get());
    if (!event) {
      const int error_number = errno;
      throw Error::from_errno("the kernel refuses " + in_quotes(column.name), error_number,
                              error_number == EMFILE ? "raise `ulimit -n`"
                              : period != 0          ? "give a larger count, or another event"
                                                     : "count fewer events at once");
    }
    events_.push_back(std::move(event));
  }
  if (std::ranges::any_of(columns, repeats_exactly)) calibrate(columns);
}

void KernelGroup::calibrate(std::span<const Column> columns) {
  const std::vector<uint64_t> alone = least_counts_of_an_exit(1);
  const std::vector<uint64_t> in_a_pair = least_counts_of_an_exit(2);
  for (size_t event = 0; event < columns.size(); ++event) {
    own_[event] = words_[kHeaderWords + event];
    if (!repeats_exactly(columns[event])) continue;
    tolls_[event] = {alone[event], in_a_pair[event] - std::min(alone[event], in_a_pair[event])};
  }
}

// The minimum of several trials, since x86 counts an extra instruction for each interrupt. With
// `groups` = 2 the group is listed twice, and so acts as its own neighbour.
std::vector<uint64_t> KernelGroup::least_counts_of_an_exit(size_t groups) {
  constexpr int kTrials = 8;
  CounterSwitch& counter_switch = CounterSwitch::of_this_thread();
  const CounterSwitch saved = std::exchange(counter_switch, {.depth = 1, .size = groups});
  counter_switch.leaders.fill(leader().get());
  std::vector<uint64_t> least(tolls_.size(), kForever);
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::vector<uint64_t> before = words_;
    leave_and_enter();
    if (!read_perf_event(leader(), words_) || words_[2] == before[2]) continue;
    for (size_t event = 0; event < least.size(); ++event) {
      const size_t at = kHeaderWords + event;
      least[event] = std::min(least[event], words_[at] - before[at]);
    }
  }
  counter_switch = saved;
  std::ranges::replace(least, kForever, uint64_t{0});
  return least;
}

bool KernelGroup::start() {
  pay_tolls();
  return running_ = running_ || CounterSwitch::of_this_thread().add(leader().get());
}

void KernelGroup::stop() {
  pay_tolls();
  if (std::exchange(running_, false)) CounterSwitch::of_this_thread().remove(leader().get());
}

void KernelGroup::pay_tolls() {
  const CounterSwitch& counter_switch = CounterSwitch::of_this_thread();
  const uint64_t exits = counter_switch.exits - std::exchange(paid_exits_, counter_switch.exits);
  const uint64_t neighbours =
      counter_switch.neighbours - std::exchange(paid_neighbours_, counter_switch.neighbours);
  for (size_t event = 0; running_ && event < own_.size(); ++event) {
    own_[event] += exits * tolls_[event].exit + neighbours * tolls_[event].neighbour;
  }
}

bool KernelGroup::update() {
  pay_tolls();
  return read_perf_event(leader(), words_);
}

int64_t KernelGroup::count(size_t event) const {
  return static_cast<int64_t>(words_[kHeaderWords + event] - own_[event]);
}

}  // namespace perfslice::api
