#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/host_caps.h"

namespace perfslice {

// All that `doctor` looks at. It comes from this machine's files and from trials, never from a
// network.
struct MachineFacts {
  HostCaps host;
  std::string kernel;      // Its release.
  std::string hypervisor;  // CPUID's signature.
  std::string firmware;    // DMI's vendor and product.
  bool perf_in_kernel = true;
  bool in_container = false;
  bool under_seccomp = false;
  bool ptrace_works = true;
  std::optional<int> ptrace_scope;
  bool nmi_watchdog = false;
  size_t counters = 0;                  // How many events can be counted at once.
  std::optional<uint64_t> lockable_kb;  // For rings; nothing if there is no limit.
  bool tracepoints = true;              // They can be looked up.
  bool inherited_samples = true;        // Linux 6.12 and later.
  std::string translator_failure;       // Empty if it works. Left to the caller of gather_facts.
};

MachineFacts gather_facts();

struct Finding {
  enum class Status : uint8_t { kOk, kLimited, kUnavailable };

  std::string check;
  Status status = Status::kOk;
  std::string detail;
  std::string remedy;  // Empty if all is well.
};

// No system calls.
std::vector<Finding> diagnose(const MachineFacts& facts);

}  // namespace perfslice
