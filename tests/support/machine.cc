#include "support/machine.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <vector>

#include "os/descriptor.h"

namespace perfslice::test {
namespace {

Descriptor open_own_counter(perf_event_attr attributes) {
  attributes.size = sizeof attributes;
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

std::string unavailable(const std::string& engine) {
  if (engine == "perf") {
    if (!open_own_counter({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS})) {
      return "perf_event_open is denied here";
    }
    return "";
  }
#ifdef __x86_64__
  return engine == "step" && !can_trace() ? "ptrace is denied here" : "";
#else
  return "that engine runs on x86-64 only";
#endif
}

bool has_pmu() {
  const Descriptor cycles =
      open_own_counter({.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES});
  for (int turn = 0; turn < 100'000; ++turn) asm volatile("");
  uint64_t count = 0;
  return cycles && read(cycles.get(), &count, sizeof count) == sizeof count && count != 0;
}

int breakpoint_registers() {
  static std::array<uint64_t, 64> watched;
  std::vector<Descriptor> taken;
  for (const uint64_t& word : watched) {
    perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT};
    attributes.bp_type = HW_BREAKPOINT_W;
    attributes.bp_addr = reinterpret_cast<uintptr_t>(&word);
    attributes.bp_len = sizeof word;
    Descriptor breakpoint = open_own_counter(attributes);
    if (!breakpoint) break;
    taken.push_back(std::move(breakpoint));
  }
  return static_cast<int>(taken.size());
}

bool can_trace() {
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  if (child < 0) return false;
  const bool traced = ptrace(PTRACE_SEIZE, child, nullptr, nullptr) == 0;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return traced;
}

bool can_fix_addresses() {
  const int former = personality(0xffffffff);
  return personality(former | ADDR_NO_RANDOMIZE) != -1 && personality(former) != -1;
}

}  // namespace perfslice::test
