#include "measure/recorder.h"

#include <fmt/core.h>

#include "analysis/rows/ending.h"
#include "measure/host_facts.h"

namespace perfslice {
namespace {

std::vector<Symbol> functions_of(const std::string& path) {
  const std::optional<Binary> binary = Binary::open(path);
  return binary ? binary->functions() : std::vector<Symbol>();
}

}  // namespace

Recorder::Recorder(const Job& job, const Options& options)
    : job_(job),
      quiet_(options.quiet),
      file_(options.path, job.program.path),
      writer_({job, host_facts()},
              {.write = [this](std::string_view bytes) { file_.write(bytes); },
               .identify = [this](const std::string& path) { return identities_.of(path); },
               .list_symbols = options.keep_symbols ? functions_of : nullptr}) {
  next_ = &writer_;
}

void Recorder::run_began(int32_t command_pid) {
  if (writer_.bytes() == 0 && !job_.announcement.empty() && !quiet_) tell(job_.announcement);
  writer_.run_began(command_pid);
}

void Recorder::run_ended(const Outcome& outcome) {
  file_.output().drain();
  writer_.run_ended(outcome);
  for (const std::string& notice : all_remarks(job_, outcome)) {
    if (told_.insert(notice).second) tell(notice);
  }
}

void Recorder::end() {
  if (writer_.bytes() == 0) return;
  writer_.end();
  file_.finish();
  if (!quiet_) tell(fmt::format("wrote {} bytes to {}", writer_.bytes(), file_.name()));
}

}  // namespace perfslice
