#include "api/counter_switch.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <atomic>

namespace perfslice::api {
namespace {

constinit thread_local CounterSwitch own_switch;
constinit thread_local uint64_t own_serial = 0;

// One loop for both directions, so that a neighbour costs the same wherever it is in the list.
[[gnu::noinline]] void switch_groups(unsigned long request) {
  for (size_t at = 0; at < own_switch.size; ++at) ioctl(own_switch.leaders[at], request, 0);
}

// A forked child's descriptors still refer to its parent's counters.
[[gnu::constructor]] void close_gate_in_children() {
  pthread_atfork(nullptr, nullptr, [] {
    own_switch.size = 0;
    own_serial = 0;
  });
}

}  // namespace

CounterSwitch& CounterSwitch::of_this_thread() { return own_switch; }

uint64_t CounterSwitch::thread_serial() {
  static constinit std::atomic<uint64_t> latest = 0;
  if (own_serial == 0) own_serial = ++latest;
  return own_serial;
}

bool CounterSwitch::add(int leader_fd) {
  if (size == kMostGroups) return false;
  leaders[size++] = leader_fd;
  return true;
}

void CounterSwitch::remove(int leader_fd) {
  size = static_cast<size_t>(std::remove(leaders.begin(), leaders.begin() + size, leader_fd) -
                             leaders.begin());
}

}  // namespace perfslice::api

// A signal handler may call the library between any two of these steps.
void perfslice_enter() {
  using namespace perfslice::api;
  const bool outermost = own_switch.depth++ == 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (outermost && own_switch.size != 0) switch_groups(PERF_EVENT_IOC_DISABLE);
}

void perfslice_leave() {
  using namespace perfslice::api;
  const bool outermost = --own_switch.depth == 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!outermost || own_switch.size == 0) return;
  ++own_switch.exits;
  own_switch.neighbours += own_switch.size - 1;
  switch_groups(PERF_EVENT_IOC_ENABLE);
}
