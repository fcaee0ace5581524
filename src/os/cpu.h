// Lists of CPUs, affinity, and CPUID signatures.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfslice {

inline constexpr int32_t kLargestCpu = 8191;

// Parses a kernel-style list such as "0-3,8" into sorted, distinct numbers. Returns nullopt if it
// is malformed or goes beyond `largest`.
std::optional<std::vector<int32_t>> parse_ranges(std::string_view text, int32_t largest);
std::string format_ranges(const std::vector<int32_t>& numbers);

std::vector<int32_t> online_cpus();
// Those that this thread's affinity allows.
size_t usable_cpu_count();
// The highest frequency of any core, turbo included, if cpufreq tells.
std::optional<uint64_t> top_speed_hz();

// Sets the affinity of a thread (0 for ourselves) to `cpus` for this object's lifetime. An empty
// list changes nothing.
class Confinement {
 public:
  Confinement(pid_t tid, const std::vector<int32_t>& cpus);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

  // Whether the affinity could be set.
  bool holds() const { return holds_; }

 private:
  pid_t tid_;
  std::vector<cpu_set_t> former_;
  bool holds_ = true;
};

// CPUID's signatures, such as "GenuineIntel" and "KVMKVMKVM"; empty where there is none.
std::string cpu_maker();
std::string hypervisor_signature();

// CPUID's numbers, as /proc/cpuinfo gives them; 0 where there are none.
struct CpuKind {
  std::string maker;
  unsigned family = 0;
  unsigned model = 0;
};
CpuKind cpu_kind();

}  // namespace perfslice
