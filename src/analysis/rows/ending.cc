#include "analysis/rows/ending.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <iterator>

namespace perfslice {
namespace {

std::string early_end(const Outcome& outcome) {
  const int status = outcome.exit.wait_status;
  if (outcome.limited) return "was ended by --limit";
  if (WIFSIGNALED(status)) {
    return fmt::format("was ended by signal {} ({})", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  }
  return outcome.interrupted ? "was interrupted" : "";
}

}  // namespace

Notes ending_notes(const Job& job, const Outcome& outcome) {
  return (outcome.cut_short || !outcome.omissions.empty() ? kNoteLost : 0) |
         (job.attached() || early_end(outcome).empty() ? 0 : kNotePartial);
}

std::vector<std::string> ending_remarks(const Job& job, const Outcome& outcome) {
  std::vector<std::string> lines;
  if (!outcome.omissions.empty()) lines.emplace_back("the totals are therefore marked lost");
  // The limit has a notice of its own, with its count.
  if ((ending_notes(job, outcome) & kNotePartial) != 0 && !outcome.limited) {
    lines.push_back("the command " + early_end(outcome) + ", so the totals are marked partial");
  }
  return lines;
}

std::vector<std::string> all_remarks(const Job& job, const Outcome& outcome) {
  std::vector<std::string> lines = outcome.notices;
  std::ranges::copy(outcome.omissions, std::back_inserter(lines));
  std::ranges::move(ending_remarks(job, outcome), std::back_inserter(lines));
  return lines;
}

std::string flaw_of(const Outcome& outcome) {
  if (outcome.cut_short) return "is incomplete";
  if (outcome.interrupted) return "was interrupted";
  const std::string end = early_end(outcome);
  const int status = outcome.exit.wait_status;
  if (!end.empty() || status == 0) return end;
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace perfslice
