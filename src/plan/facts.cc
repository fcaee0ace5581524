#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "events/event_list.h"
#include "os/cpu.h"
#include "os/perf_event.h"
#include "os/proc.h"
#include "plan/diagnosis.h"

namespace perfslice {
namespace {

bool exists(const char* path) { return access(path, F_OK) == 0; }

bool can_trace_a_child() {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) pause();
  }
  if (child < 0) return false;
  const bool traced = ptrace(PTRACE_SEIZE, child, nullptr, nullptr) == 0;
  kill(child, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return traced;
}

// With an event that no dedicated counter takes, if there is one. On a hybrid CPU, of the first
// type.
size_t count_counters(const HostCaps& host) {
  constexpr size_t kMost = 32;
  for (const uint64_t config : {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS}) {
    PerfEncoding event{PERF_TYPE_HARDWARE, config, false, true, true};
    EventGroup group;
    if (!host.core_types.empty()) {
      event = *host.core_types[0].encode(event, host.core_types);
      group.cpus = host.core_types[0].cpus;
    }
    do {
      group.events.push_back(event);
    } while (group.events.size() <= kMost && host.fits({group}));
    if (group.events.size() > 1) return group.events.size() - 1;
  }
  return 0;
}

}  // namespace

MachineFacts gather_facts() {
  MachineFacts facts{.host = probe_host({.events = parse_events("cycles"),
                                         .target = {Target::Kind::kCpus, online_cpus()}})};
  facts.kernel = read_line("/proc/sys/kernel/osrelease").value_or("");
  facts.hypervisor = hypervisor_signature();
  for (const char* file : {"sys_vendor", "product_name", "bios_version"}) {
    facts.firmware += read_line(std::string("/sys/class/dmi/id/") + file).value_or("") + " ";
  }
  facts.perf_in_kernel =
      facts.host.paranoid || facts.host.perf_access != HostCaps::PerfAccess::kNone;
  facts.in_container =
      exists("/.dockerenv") || exists("/run/.containerenv") || exists("/run/secrets/kubernetes.io");
  facts.under_seccomp = prctl(PR_GET_SECCOMP) > 0;
  facts.ptrace_works = can_trace_a_child();
  facts.ptrace_scope = kernel_setting("yama/ptrace_scope");
  facts.nmi_watchdog = kernel_setting("nmi_watchdog").value_or(0) != 0;
  if (facts.host.has_pmu) facts.counters = count_counters(facts.host);
  facts.lockable_kb = ring_allowance_kb();
  facts.tracepoints = tracepoint_folder().has_value();
  facts.inherited_samples = is_kernel_at_least(6, 12);
  return facts;
}

}  // namespace perfslice
