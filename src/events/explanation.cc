#include "events/explanation.h"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

constexpr std::array kTypeNames = {"hardware", "software", "tracepoint",
                                   "cache",    "raw",      "breakpoint"};

std::string line(std::string_view name, const std::string& value) {
  return fmt::format("  {:<14} {}\n", name, value);
}

std::string field_line(std::string_view name, const std::string& value, std::string_view place) {
  return fmt::format("    {:<12} {:<12} {}\n", name, value, place);
}

std::string cache_fields(uint64_t config) {
  constexpr std::array kCaches = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                  "iTLB",      "branch",    "node"};
  constexpr std::array kOperations = {"load", "store", "prefetch"};
  constexpr std::array kResults = {"access", "miss"};
  const auto part = [&](const char* name, const auto& names, int shift) {
    const uint64_t value = config >> shift & 0xff;
    return field_line(name, fmt::format("{} {}", value, names.at(value)),
                      fmt::format("config:{}-{}", shift, shift + 7));
  };
  return part("cache", kCaches, 0) + part("operation", kOperations, 8) +
         part("result", kResults, 16);
}

std::string breakpoint_fields(const PerfEncoding& encoding) {
  const uint32_t access = encoding.breakpoint_type;
  return line("bp_addr", fmt::format("{:#x}", encoding.config1)) +
         line("bp_len", std::to_string(encoding.config2)) +
         line("bp_type",
              fmt::format("{} ({}{}{})", access, (access & HW_BREAKPOINT_R) != 0 ? "r" : "",
                          (access & HW_BREAKPOINT_W) != 0 ? "w" : "",
                          (access & HW_BREAKPOINT_X) != 0 ? "x" : ""));
}

std::string pmu_fields(const PerfEncoding& encoding, const Pmu& pmu) {
  std::string text;
  std::string terms;
  PerfEncoding rest = encoding;
  for (const Field& field : pmu.fields()) {
    // Overlapping fields belong to different events, so only the widest, which is first, is shown.
    const uint64_t value = field.value_in(rest);
    if (value == 0 && field.word != &PerfEncoding::config) continue;
    const bool is_flag = (field.mask & (field.mask - 1)) == 0;
    const std::string shown = is_flag ? std::to_string(value) : fmt::format("{:#04x}", value);
    text += field_line(field.name, shown, field.place);
    if (value != 0 || field.name == "event")
      terms += fmt::format("{}{}={}", terms.empty() ? "" : ",", field.name, shown);
    field.store(0, rest);
  }
  if (rest.config != 0) {
    return text + field_line("(no field)", fmt::format("{:#x}", rest.config),
                             "the kernel ignores these bits, or sets them itself");
  }
  if (!terms.empty()) text += line("as terms", pmu.name + "/" + terms + "/");
  if (pmu.family == Family::kCore && encoding.config1 == 0 && encoding.config2 == 0) {
    text += line("as raw code", fmt::format("r{:04x}", encoding.config));
  }
  return text;
}

std::string pmu_line(const Pmu& pmu) {
  if (!pmu.vendor) return line("PMU", pmu.name + ", as this machine's kernel describes it");
  return line("PMU", fmt::format("{}, with {}'s layout", pmu.name,
                                 pmu.vendor == Vendor::kIntel ? "Intel" : "AMD"));
}

// The PMU's fields for a generic event such as `cycles`, as the kernel maps it.
std::string generic_fields(const Event& event, const Pmu& pmu) {
  const std::string name = event.canonical == "cycles"     ? "cpu-cycles"
                           : event.canonical == "branches" ? "branch-instructions"
                                                           : event.canonical;
  const auto terms = pmu.terms_of(name);
  if (!terms) return {};
  return pmu_line(pmu) + pmu_fields(*pmu_event(pmu, {name}).perf, pmu);
}

std::string modifier_lines(const PerfEncoding& encoding) {
  std::string text;
  for (const auto& [name, value] : {std::pair("exclude_user", encoding.exclude_user),
                                    {"exclude_kernel", encoding.exclude_kernel},
                                    {"exclude_hv", encoding.exclude_hypervisor},
                                    {"exclude_idle", encoding.exclude_idle},
                                    {"exclude_host", encoding.exclude_host},
                                    {"exclude_guest", encoding.exclude_guest},
                                    {"pinned", encoding.pinned},
                                    {"exclusive", encoding.exclusive}}) {
    if (value) text += line(name, "1");
  }
  if (encoding.precision == PerfEncoding::kMostPrecise)
    return text + line("precise_ip", "the most that the CPU has");
  return encoding.precision != 0 ? text + line("precise_ip", std::to_string(encoding.precision))
                                 : text;
}

std::string kernel_lines(const Event& event, const Machine& machine) {
  const PerfEncoding& encoding = *event.perf;
  const std::vector<Pmu> pmus = find_pmus(machine);
  auto pmu = std::ranges::find(pmus, encoding.type, &Pmu::type);
  if (pmu == pmus.end() && event.family == Family::kCore)
    pmu = std::ranges::find(pmus, Family::kCore, &Pmu::family);

  std::string text =
      line("type", fmt::format("{} ({})", encoding.type,
                               encoding.type < kTypeNames.size() ? kTypeNames[encoding.type]
                               : pmu != pmus.end()               ? pmu->name
                                                                 : "unknown"));
  if (event.family == Family::kBreakpoint) return text + breakpoint_fields(encoding);
  text += line("config", fmt::format("{:#x}", encoding.config));
  if (encoding.config1 != 0) text += line("config1", fmt::format("{:#x}", encoding.config1));
  if (encoding.config2 != 0) text += line("config2", fmt::format("{:#x}", encoding.config2));
  if (encoding.type == PERF_TYPE_HW_CACHE) return text + cache_fields(encoding.config);
  if (pmu == pmus.end() || pmu->fields().empty()) return text;
  if (encoding.type == PERF_TYPE_HARDWARE) return text + generic_fields(event, *pmu);

  text += pmu_line(*pmu) + pmu_fields(encoding, *pmu);
  const bool has_mask = std::ranges::count(pmu->fields(), "umask", &Field::name) != 0;
  if (has_mask && encoding.config <= 0xff && parse_raw_code(event.name)) {
    text += line("note", "the umask is 0. A mask goes above the event, and is never ORed into it") +
            line("", "(event 0xb0 with umask 0x01 is r01b0)");
  }
  return text;
}

}  // namespace

std::string explain(const Event& event, const Machine& machine) {
  std::string text = printable(event.full_name()) + "\n";
  if (event.canonical != event.name && event.perf)
    text += line("stands for", printable(event.canonical));
  if (!event.perf) return text + line("type", "none: the kernel has no such event");
  text += kernel_lines(event, machine) + modifier_lines(*event.perf);
  return event.scale.empty() ? text : text + line("one count", event.scale);
}

}  // namespace perfslice
