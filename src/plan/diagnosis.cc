#include "plan/diagnosis.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/text.h"
#include "events/event_list.h"
#include "os/cache_folder.h"
#include "os/cpu.h"
#include "os/perf_event.h"
#include "os/proc.h"
#include "plan/throttling.h"

namespace perfslice {
namespace {

using Access = HostCaps::PerfAccess;
using Status = Finding::Status;

struct Platform {
  const char* sign;  // Searched for in the kernel release, DMI strings and hypervisor signature.
  const char* name;
  const char* remedy;
};

// Clouds first, since they run on the hypervisors that follow.
constexpr std::array kPlatforms = {
    Platform{
        "microsoft-standard", "WSL",
        "set hardwarePerformanceCounters=true under [wsl2] in .wslconfig, then `wsl --shutdown`"},
    Platform{"google", "Google Compute Engine",
             "create the VM with --performance-monitoring-unit=standard, on a machine type that "
             "has it, such as C4 or C4A"},
    Platform{"amazon", "Amazon EC2", "use a .metal instance, or a size that has a whole socket"},
    Platform{
        "vmware", "VMware",
        "turn on virtual CPU performance counters in the VM's settings (vpmc.enable = \"TRUE\")"},
    Platform{"kvm", "KVM",
             "start the guest with `-cpu host` (libvirt: host-passthrough, and <pmu state='on'/>)"},
    Platform{"qemu", "QEMU", "start the guest under KVM, with `-cpu host`"},
    Platform{"microsoft", "Hyper-V",
             "on the host, run `Set-VMProcessor NAME -Perfmon @(\"pmu\")` while the VM is off"},
    Platform{"xen", "Xen", "boot the hypervisor with vpmu=on"},
};

std::string sysctl(const std::string& setting) {
  return "run `sudo sysctl kernel." + setting + "`";
}

Finding permission(const MachineFacts& facts) {
  const HostCaps& host = facts.host;
  const char* check = "perf_event_paranoid";
  if (!facts.perf_in_kernel) {
    return {check, Status::kUnavailable, "this kernel or sandbox has no perf events",
            "use a kernel with CONFIG_PERF_EVENTS, or --engine translate"};
  }
  const std::string level = host.paranoid ? std::to_string(*host.paranoid) : "unknown";
  if (host.perf_access == Access::kNone) {
    if (host.paranoid <= 2) return {check, Status::kOk, level + ", which allows counting"};
    return {check, Status::kUnavailable, level + ", which allows only root to count",
            sysctl("perf_event_paranoid=2")};
  }
  if (host.perf_access == Access::kUserOnly) {
    return {check, Status::kLimited,
            level + ": you may count user code only, so no context switches, and no -a",
            sysctl("perf_event_paranoid=1") + ", or =0 for -a"};
  }
  if (!host.counts_cpus) {
    return {check, Status::kLimited, level + ": you may count your own processes, but not with -a",
            sysctl("perf_event_paranoid=0")};
  }
  return {check, Status::kOk, level + ": you may count user code, the kernel and whole CPUs"};
}

Finding seccomp(const MachineFacts& facts) {
  const char* check = "seccomp";
  if (facts.host.perf_access != Access::kNone || !facts.perf_in_kernel) {
    return {check, Status::kOk,
            facts.under_seccomp ? "a filter is in force, and allows perf_event_open" : "no filter"};
  }
  const bool paranoid_too = facts.host.paranoid > 2;
  if (!facts.under_seccomp) {
    if (paranoid_too) return {check, Status::kOk, "no filter"};
    return {check, Status::kUnavailable, "no filter, but a security module refuses perf_event_open",
            "allow it in the SELinux or AppArmor policy"};
  }
  return {check, Status::kUnavailable,
          fmt::format("{} {} perf_event_open",
                      facts.in_container ? "the container's profile" : "a filter",
                      paranoid_too ? "may also block" : "blocks"),
          "start the container with --cap-add PERFMON, or allow the call in its profile"};
}

Finding pmu(const MachineFacts& facts) {
  const HostCaps& host = facts.host;
  const char* check = "pmu";
  if (host.perf_access == Access::kNone) {
    return {check, Status::kUnavailable,
            "hardware counters cannot be tried without perf_event_open", "see above"};
  }
  if (host.has_pmu) {
    std::string detail = "hardware counters work";
    for (const CoreType& type : host.core_types)
      detail += fmt::format("; {} on CPUs {}", type.name, format_ranges(type.cpus));
    return {check, Status::kOk, detail};
  }
  const std::string fault =
      host.pmu_reads_zero ? "hardware counters open, but always read 0" : "no hardware counters";
  const std::string signs = lowercase(facts.kernel + " " + facts.firmware + " " + facts.hypervisor);
  for (const Platform& platform : kPlatforms) {
    if (signs.find(platform.sign) == std::string::npos) continue;
    return {check, Status::kUnavailable,
            fmt::format("{}: this {} guest has no virtual PMU", fault, platform.name),
            platform.remedy};
  }
  return {check, Status::kUnavailable, fault,
          facts.hypervisor.empty()
              ? "in a VM, turn its virtual PMU on; otherwise use a kernel that knows this CPU"
              : "turn the hypervisor's virtual PMU on"};
}

Finding counters(const MachineFacts& facts) {
  const char* check = "counters";
  if (!facts.host.has_pmu) return {check, Status::kUnavailable, "none", "see pmu"};
  if (facts.counters == 0)
    return {check, Status::kUnavailable, "others hold them all", "stop other profilers"};
  return {check, Status::kOk,
          fmt::format("{} are free for any event; more events take turns, or --passes",
                      facts.counters)};
}

Finding watchdog(const MachineFacts& facts) {
  const char* check = "nmi_watchdog";
  if (!facts.nmi_watchdog) return {check, Status::kOk, "off"};
  if (!facts.host.has_pmu) return {check, Status::kOk, "on, with no counter to take"};
  return {check, Status::kLimited, "on, and on most CPUs holds one counter",
          sysctl("nmi_watchdog=0")};
}

// After slow interrupts, the kernel lowers the rate until they fit in perf_cpu_time_max_percent of
// a CPU. So a higher rate lasts only with a higher share.
Finding rate(const MachineFacts& facts) {
  constexpr int kSafeShare = 50;
  const HostCaps& host = facts.host;
  const char* check = "perf_event_max_sample_rate";
  if (host.most_samples_hz == 0) return {check, Status::kOk, "unknown"};
  std::string detail =
      fmt::format("{} rows a second, so intervals from {}:task-clock", host.most_samples_hz,
                  std::max<uint64_t>(shortest_period(1'000'000'000, host.most_samples_hz), 10'000));
  if (host.has_pmu)
    detail += fmt::format(" or {}:cycles", shortest_period(host.cycles_hz, host.most_samples_hz));
  if (facts.sampling_share % 100 == 0) {
    return {check, Status::kLimited,
            fmt::format("{}; with perf_cpu_time_max_percent at {}, the kernel warns that sampling "
                        "can hang the machine",
                        detail, facts.sampling_share),
            sysctl("perf_cpu_time_max_percent=25")};
  }
  if (host.most_samples_hz >= kDefaultSamplesHz) return {check, Status::kOk, detail};
  std::string remedy = "use --passes for finer rows";
  if (facts.sampling_share < kSafeShare) {
    const uint64_t lasting_hz =
        std::min(host.most_samples_hz * kSafeShare / facts.sampling_share, kDefaultSamplesHz);
    remedy +=
        ", or " +
        sysctl(fmt::format("perf_cpu_time_max_percent={} kernel.perf_event_max_sample_rate={}",
                           kSafeShare, lasting_hz)) +
        ", which lets sampling take half of a CPU";
  }
  return {check, Status::kLimited, detail + "; the kernel lowers it after slow interrupts", remedy};
}

Finding locked_memory(const MachineFacts& facts) {
  // The size of the ring buffers of the first 32 threads.
  constexpr uint64_t kComfortableKb = 3500;
  const char* check = "locked-memory";
  if (!facts.lockable_kb) return {check, Status::kOk, "no limit on rings"};
  const std::string detail = fmt::format("{} kB for rings", *facts.lockable_kb);
  if (*facts.lockable_kb >= kComfortableKb) return {check, Status::kOk, detail};
  return {check, Status::kLimited, detail + ", so rows of many threads may be lost",
          "raise `ulimit -l`, or " + sysctl("perf_event_mlock_kb=4096")};
}

Finding ptrace(const MachineFacts& facts) {
  const char* check = "ptrace";
  const int scope = facts.ptrace_scope.value_or(0);
  if (!facts.ptrace_works) {
    return {check, Status::kUnavailable,
            fmt::format("denied{}: no --exact and no step engine, and rows as with --no-ptrace",
                        scope >= 2 ? fmt::format(", as ptrace_scope is {}", scope) : ""),
            scope == 3   ? "boot with kernel.yama.ptrace_scope=1, since 3 cannot be undone"
            : scope == 2 ? sysctl("yama.ptrace_scope=1")
                         : "leave the debugger, or start the container with --cap-add SYS_PTRACE"};
  }
  if (scope == 0) return {check, Status::kOk, "each thread is followed from its first instruction"};
  return {check, Status::kLimited,
          fmt::format("ptrace_scope is {}: commands are followed, but unless you are root, -p "
                      "works as with --no-ptrace",
                      scope),
          sysctl("yama.ptrace_scope=0")};
}

Finding without_ptrace(const MachineFacts& facts) {
  const char* check = "no-ptrace";
  if (facts.inherited_samples) return {check, Status::kOk, "new threads inherit their clocks"};
  return {check, Status::kLimited, "without ptrace, a new thread's rows begin a moment late",
          "use Linux 6.12 or later"};
}

Finding tracepoints(const MachineFacts& facts) {
  const char* check = "tracepoints";
  if (facts.tracepoints) return {check, Status::kOk, "tracefs is readable"};
  return {check, Status::kUnavailable, "tracefs is not readable",
          "run as root, or mount it readable on /sys/kernel/tracing"};
}

Finding translator(const MachineFacts& facts) {
  const char* check = "translate";
  if (!facts.host.x86_64)
    return {check, Status::kUnavailable, "it runs on x86-64 only", "use the perf engine"};
  if (facts.translator_failure.empty()) {
    return {check, Status::kOk,
            "counts instructions and branches exactly, and CPU time and faults with its own in "
            "them; needs no counters"};
  }
  return {check, Status::kUnavailable, facts.translator_failure,
          "use --engine step for exact counts"};
}

Finding translation_cache(const MachineFacts& facts) {
  const char* check = "translation-cache";
  const MachineFacts::Cache& cache = facts.cache;
  const char* remedy = "set XDG_CACHE_HOME to a folder of your own, on a disk with room";
  if (!cache.fault.empty()) {
    return {check, Status::kUnavailable,
            fmt::format("{}{}; programs start more slowly",
                        cache.path.empty() ? "" : cache.path + ": ", cache.fault),
            remedy};
  }
  const std::string detail = fmt::format("{} holds {} MB, of at most {}", cache.path,
                                         cache.bytes_used >> 20, CacheFolder::kDefaultMegabytes);
  if (!cache.writable) return {check, Status::kLimited, detail + ", and is read-only", remedy};
  if (cache.bytes_free > CacheFolder::kKeptFree) return {check, Status::kOk, detail};
  return {check, Status::kLimited, detail + "; its disk is too full to add more", remedy};
}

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

// Finds by trial how many copies of one event fit, preferring an event that has no fixed counter.
// On a hybrid CPU, it tries the first core type.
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

std::vector<Finding> diagnose(const MachineFacts& facts) {
  return {permission(facts),    seccomp(facts),    pmu(facts),
          counters(facts),      watchdog(facts),   rate(facts),
          locked_memory(facts), ptrace(facts),     without_ptrace(facts),
          tracepoints(facts),   translator(facts), translation_cache(facts)};
}

MachineFacts gather_facts() {
  Request request{.events = parse_events("cycles")};
  request.target = {Target::Kind::kCpus, online_cpus()};
  MachineFacts facts{.host = probe_host(request)};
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
  facts.sampling_share = kernel_setting("perf_cpu_time_max_percent").value_or(facts.sampling_share);
  if (facts.host.has_pmu) facts.counters = count_counters(facts.host);
  facts.lockable_kb = ring_allowance_kb();
  facts.tracepoints = tracepoint_folder().has_value();
  const CacheFolder folder(false);
  facts.cache = {folder.path(), folder.fault(), folder.writable(), folder.bytes_used(),
                 folder.bytes_free()};
  facts.inherited_samples = is_kernel_at_least(6, 12);
  return facts;
}

}  // namespace perfslice
