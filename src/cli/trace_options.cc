#include "cli/trace_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/x86_names.h"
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

TraceFlags::TraceFlags(CommandLine& line) {
  line.value("--what", what_, "KIND",
             "What a trace lists: instructions (the default), branches, calls,\n"
             "returns, calls,returns, memory or syscalls");
  line.value("--skip", skip_, "N", "Leave out each thread's first N lines of the trace");
  line.value("--count", count_, "N", "List at most N lines of each thread");
  line.flag("--disassemble", disassemble_, "Add the text of each instruction");
}

TraceRequest TraceFlags::request(const TraceRequest& defaults) const {
  TraceRequest request = defaults;
  if (what_) request.what = parse_what(*what_);
  if (skip_) request.first_item = parse_count(*skip_, "--skip");
  if (count_) {
    const uint64_t count = parse_count(*count_, "--count");
    const uint64_t room = request.end_item - std::min(request.first_item, request.end_item);
    if (count < room) request.end_item = request.first_item + count;
  }
  return request;
}

TraceLines::Style TraceFlags::style(TraceFormat format, bool symbols) const {
  return {format, symbols, disassemble_ ? disassemble : nullptr, x86_call_name};
}

std::string trace_text(const TraceRequest& request) {
  std::string text = fmt::format("--what {}", kTracedNames.at(static_cast<size_t>(request.what)));
  if (request.first_item != 0) text += fmt::format(" --skip {}", request.first_item);
  if (request.end_item != TraceRequest::kNoEnd) {
    text += fmt::format(" --count {}", request.end_item - request.first_item);
  }
  return text;
}

}  // namespace perfslice
