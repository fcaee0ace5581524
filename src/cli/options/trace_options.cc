#include "cli/options/trace_options.h"

#include <set>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

Traced parse_what(const std::string& text) {
  std::vector<std::string> names(kTracedNames.begin(), kTracedNames.end());
  std::set<Traced> kinds;
  for (const std::string& term : split_terms(text)) {
    kinds.insert(static_cast<Traced>(choice_index("--what", term, names)));
  }
  if (kinds.size() == 1) return *kinds.begin();
  if (kinds == std::set{Traced::kCalls, Traced::kReturns}) return Traced::kCallsAndReturns;
  throw Error(
      "--what: " + in_quotes(text) + " is not one kind of line",
      "give one of instructions, branches, calls, returns, memory and syscalls, or calls,returns");
}

}  // namespace

void add_trace_options(CommandLine& line, TraceSelection& selection) {
  line.value("--what", "KIND",
             "What a trace lists: instructions (the default), branches, calls,\n"
             "returns, calls,returns, memory or syscalls",
             [&](const std::string& text) { selection.what = parse_what(text); });
  line.value("--skip", "N", "Leave out each thread's first N lines of the trace",
             [&](const std::string& text) { selection.skip = parse_count(text, "--skip"); });
  line.value("--count", "N", "List at most N lines of each thread",
             [&](const std::string& text) { selection.count = parse_count(text, "--count"); });
  line.flag("--disassemble", "Add the text of each instruction", selection.disassemble);
}

}  // namespace perfslice
