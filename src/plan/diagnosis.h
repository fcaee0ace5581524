// The checks of `perfslice doctor`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/host_caps.h"

namespace perfslice {

// Everything that `doctor` looks at. It comes from this machine's files and from experiments, never
// from the network.
struct MachineFacts {
  HostCaps host;
  std::string kernel;      // As `uname -r` prints it.
  std::string hypervisor;  // CPUID's signature.
  std::string firmware;    // DMI's vendor and product.
  bool perf_in_kernel = true;
  bool in_container = false;
  bool under_seccomp = false;
  bool ptrace_works = true;
  std::optional<int> ptrace_scope;
  bool nmi_watchdog = false;
  int sampling_share = 25;              // kernel.perf_cpu_time_max_percent.
  size_t counters = 0;                  // How many events can be counted at once.
  std::optional<uint64_t> lockable_kb;  // For ring buffers; nullopt if there is no limit.
  bool tracepoints = true;              // tracefs is readable.
  bool inherited_samples = true;        // Linux 6.12 and later.
  struct Cache {
    std::string path;
    std::string fault;  // Why it cannot be used.
    bool writable = true;
    uint64_t bytes_used = 0;
    uint64_t bytes_free = UINT64_MAX;
  } cache;
  std::string translator_failure;  // Empty if it works. The caller of gather_facts fills it in.
};

MachineFacts gather_facts();

struct Finding {
  enum class Status : uint8_t { kOk, kLimited, kUnavailable };

  std::string check;
  Status status = Status::kOk;
  std::string detail;
  std::string remedy;  // Empty if all is well.
};

// A pure function of `facts`: it makes no system calls.
std::vector<Finding> diagnose(const MachineFacts& facts);

}  // namespace perfslice
