#include "store/migration.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/job.h"
#include "core/text.h"

namespace perfslice {
namespace {

// The wording in old files. Do not update it when the engines' messages change.
constexpr std::array kWordsOfOmissions = {
    " ran natively and was not counted: it ",
    " more programs ran natively and were not counted",
    " was not counted: it had no room for its counts",
    " threads were not counted: ",
    "left running when the command ended, and no longer counted:",
    "the program ran on uncounted",
    ") ran on natively and uncounted: it ",
    ") was ended with status 125: ",
    ") could not be loaded: ",
    ") could not get executable memory ",
    ") cannot be translated ",
    ") got SIGILL for an instruction at ",
    " more such notices"};

bool tells_of_omission(std::string_view notice) {
  return std::ranges::any_of(kWordsOfOmissions, [&](std::string_view words) {
    return notice.find(words) != std::string_view::npos;
  });
}

bool names_target(const std::vector<std::string>& command) {
  return command.size() > 1 &&
         (command[0] == "process" || command[0] == "thread" || command[0] == "CPU") &&
         command[1].find_first_not_of("0123456789,-") == std::string::npos;
}

}  // namespace

void migrate_job(Job& job) {
  if (job.engine == Engine::kPerf && names_target(job.subject)) {
    job.target.kind = Target::Kind::kProcesses;
  }
  set_estimation(job);
}

void migrate_ticks(Job& job) {
  constexpr std::string_view kOldName = "tsc/cycles/";
  const auto rename = [&](std::string& text) {
    for (size_t at = 0; (at = lowercase(text).find(kOldName)) != std::string::npos;) {
      text.replace(at, kOldName.size(), "tsc/ref-cycles/");
    }
  };
  for (Column& column : job.layout.columns) {
    if (column.name != kOldName || !column.counts_ticks()) continue;
    rename(column.name);
    std::ranges::for_each(job.metrics, rename);
    std::ranges::for_each(job.caveats, rename);
  }
}

std::optional<Callee> region_in_caveats(const std::vector<std::string>& caveats) {
  constexpr std::string_view kBefore = "only the function '";
  for (const std::string& caveat : caveats) {
    if (!caveat.starts_with(kBefore)) continue;
    const std::string rest = caveat.substr(kBefore.size());
    return Callee{rest.substr(0, rest.rfind('\''))};
  }
  return std::nullopt;
}

void migrate_outcome(Outcome& outcome) {
  outcome.limited = std::ranges::any_of(outcome.notices, [](const std::string& notice) {
    return notice.starts_with("the program was ended at the limit of ");
  });
  std::ranges::copy_if(outcome.notices, std::back_inserter(outcome.omissions), tells_of_omission);
  std::erase_if(outcome.notices, tells_of_omission);
}

}  // namespace perfslice
