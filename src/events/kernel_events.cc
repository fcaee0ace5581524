#include "events/kernel_events.h"

#include <fnmatch.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"
#include "os/descriptor.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

#ifdef __x86_64__
constexpr uint64_t kInstructionBreakpointLength = sizeof(long);
#else
constexpr uint64_t kInstructionBreakpointLength = 4;
#endif

std::vector<std::string> matches_in(const std::string& folder, const std::string& pattern) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) != 0;
  });
  return names;
}

}  // namespace

std::vector<Event> find_tracepoints(const std::string& pattern, const Machine& machine) {
  const auto root = machine.tracepoint_folder ? machine.tracepoint_folder : tracepoint_folder();
  if (!root) {
    throw Error("cannot look up the tracepoint " + in_quotes(pattern) + ": tracefs is not readable",
                "run as root, or mount it readable on /sys/kernel/tracing");
  }
  const size_t colon = pattern.find(':');
  std::vector<Event> events;
  for (const std::string& subsystem : matches_in(*root, pattern.substr(0, colon))) {
    const std::string folder = *root + "/" + subsystem + "/";
    for (const std::string& name : matches_in(folder, pattern.substr(colon + 1))) {
      const auto id = parse_integer(read_line(folder + name + "/id").value_or(""));
      if (!id) continue;
      events.push_back({.name = subsystem + ":" + name,
                        .canonical = subsystem + ":" + name,
                        .perf = PerfEncoding{PERF_TYPE_TRACEPOINT, *id},
                        .kernel_only = true,
                        .family = Family::kTracepoint});
    }
  }
  return events;
}

Event parse_breakpoint(std::string_view text) {
  const std::string name = lowercase(text);
  const auto refuse = [&](const char* fault) {
    return Error("the breakpoint " + in_quotes(text) + " " + fault,
                 "write it like mem:0x601040/8:w, or mem:0x401000:x");
  };
  const std::string_view rest = std::string_view(name).substr(name.find(':') + 1);
  const size_t colon = rest.find(':');
  const std::string_view place = rest.substr(0, colon);
  const std::string_view access = colon == std::string_view::npos ? "rw" : rest.substr(colon + 1);

  PerfEncoding encoding{PERF_TYPE_BREAKPOINT};
  if (access == "r") encoding.breakpoint_type = HW_BREAKPOINT_R;
  if (access == "w") encoding.breakpoint_type = HW_BREAKPOINT_W;
  if (access == "rw" || access == "wr") encoding.breakpoint_type = HW_BREAKPOINT_RW;
  if (access == "x") encoding.breakpoint_type = HW_BREAKPOINT_X;
  if (encoding.breakpoint_type == 0) throw refuse("has an access other than r, w, rw or x");

  const size_t slash = place.find('/');
  const auto address = parse_integer(place.substr(0, slash));
  if (!address) throw refuse("has no address in decimal or after 0x");
  encoding.config1 = *address;
  encoding.config2 = access == "x" ? kInstructionBreakpointLength : 4;
  if (slash != std::string_view::npos) {
    encoding.config2 = parse_integer(place.substr(slash + 1)).value_or(0);
    if (encoding.config2 == 0 || encoding.config2 > 8) throw refuse("is not 1 to 8 bytes long");
  }
  return {.name = name, .canonical = name, .perf = encoding, .family = Family::kBreakpoint};
}

}  // namespace perfslice
