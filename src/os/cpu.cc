#include "os/cpu.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <numeric>
#include <set>

#include "core/text.h"
#include "os/descriptor.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace perfslice {
namespace {

constexpr size_t kCpuSets = (kLargestCpu + 1) / CPU_SETSIZE;
constexpr size_t kCpuSetBytes = kCpuSets * sizeof(cpu_set_t);

std::optional<int32_t> parse_number(std::string_view text) {
  text = trimmed(text);
  const char* end = text.data() + text.size();
  int32_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || number < 0) return std::nullopt;
  return number;
}

[[maybe_unused]] std::string text_of(const std::array<unsigned, 3>& words) {
  const auto* bytes = reinterpret_cast<const char*>(words.data());
  return {bytes, strnlen(bytes, sizeof words)};
}

}  // namespace

std::optional<std::vector<int32_t>> parse_ranges(std::string_view text, int32_t largest) {
  std::set<int32_t> numbers;
  for (size_t start = 0; start <= text.size();) {
    const std::string_view range = text.substr(start, text.find(',', start) - start);
    const size_t dash = range.find('-');
    const auto first = parse_number(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_number(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last > largest) return std::nullopt;
    for (int32_t number = *first; number <= *last; ++number) numbers.insert(number);
    start += range.size() + 1;
  }
  return std::vector(numbers.begin(), numbers.end());
}

std::string format_ranges(const std::vector<int32_t>& numbers) {
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += (text.empty() ? "" : ",") + std::to_string(numbers[first]);
    if (last != first) text += "-" + std::to_string(numbers[last]);
  }
  return text;
}

std::vector<int32_t> online_cpus() {
  if (auto cpus =
          parse_ranges(read_line("/sys/devices/system/cpu/online").value_or(""), kLargestCpu)) {
    return *cpus;
  }
  std::vector<int32_t> cpus(static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

std::optional<uint64_t> top_speed_hz() {
  uint64_t highest_khz = 0;
  const std::string folder = "/sys/devices/system/cpu/cpufreq/";
  for (const std::string& policy : list_folder(folder)) {
    const std::string text = read_line(folder + policy + "/cpuinfo_max_freq").value_or("");
    uint64_t khz = 0;
    std::from_chars(text.data(), text.data() + text.size(), khz);
    highest_khz = std::max(highest_khz, khz);
  }
  return highest_khz != 0 ? std::optional(1000 * highest_khz) : std::nullopt;
}

size_t usable_cpu_count() {
  std::vector<cpu_set_t> set(kCpuSets);
  sched_getaffinity(0, kCpuSetBytes, set.data());
  return CPU_COUNT_S(kCpuSetBytes, set.data());
}

Confinement::Confinement(pid_t tid, const std::vector<int32_t>& cpus) : tid_(tid) {
  if (cpus.empty()) return;
  std::vector<cpu_set_t> wanted(kCpuSets);
  for (const int32_t cpu : cpus) CPU_SET_S(cpu, kCpuSetBytes, wanted.data());
  former_.resize(kCpuSets);
  holds_ = sched_getaffinity(tid, kCpuSetBytes, former_.data()) == 0 &&
           sched_setaffinity(tid, kCpuSetBytes, wanted.data()) == 0;
}

Confinement::~Confinement() {
  if (holds_ && !former_.empty()) sched_setaffinity(tid_, kCpuSetBytes, former_.data());
}

#ifdef __x86_64__

CpuKind cpu_kind() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  return {cpu_maker(), (eax >> 8 & 0xf) + (eax >> 20 & 0xff),
          (eax >> 4 & 0xf) | (eax >> 12 & 0xf0)};
}

std::string cpu_maker() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(0, eax, ebx, ecx, edx);
  return text_of({ebx, edx, ecx});
}

std::string hypervisor_signature() {
  constexpr unsigned kHypervisorPresent = 1U << 31;
  constexpr unsigned kHypervisorLeaf = 0x40000000;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  if ((ecx & kHypervisorPresent) == 0) return {};
  __cpuid(kHypervisorLeaf, eax, ebx, ecx, edx);
  return text_of({ebx, ecx, edx});
}

#else

CpuKind cpu_kind() { return {}; }
std::string cpu_maker() { return {}; }
std::string hypervisor_signature() { return {}; }

#endif

}  // namespace perfslice
