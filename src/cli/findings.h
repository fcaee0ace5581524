#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/gate.h"
#include "cli/page.h"

namespace perfslice {

// All that `diff` has to say.
struct Findings {
  std::string a, b;  // Each file, with its command.
  std::vector<Change> totals;
  std::string clock;  // Empty if the intervals cannot be compared.
  std::optional<IntervalChange> first;
  std::vector<IntervalChange> intervals;
  std::string function_event;
  std::vector<Change> functions;
  std::vector<Verdict> verdicts;
  std::vector<std::string> warnings;
};

// As people read them, without the warnings.
std::vector<PageSection> sections_of(const Findings& found);
// The warnings and the failed gates, on stderr.
void tell_faults(const Findings& found);

void print_findings(const Findings& found, Page& page);

}  // namespace perfslice
