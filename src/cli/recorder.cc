#include "cli/recorder.h"

#include <fmt/core.h>

#include "analysis/ending.h"
#include "cli/tell.h"
#include "symbols/binary.h"

namespace perfslice {
namespace {

std::vector<Symbol> functions_of(const std::string& path) {
  const std::optional<Binary> binary = Binary::open(path);
  return binary ? binary->functions() : std::vector<Symbol>();
}

}  // namespace

Recorder::Recorder(const Header& header, RecordingFile& file, bool keep_symbols, bool quiet)
    : setup_(header.setup),
      file_(file),
      quiet_(quiet),
      writer_(header, {.write = [this](std::string_view bytes) { file_.write(bytes, stalled_); },
                       .identify = [this](const std::string& path) { return identities_.of(path); },
                       .list_symbols = keep_symbols ? functions_of : nullptr}) {}

Sink& Recorder::run_began(int32_t command_pid) {
  if (writer_.bytes() == 0 && !setup_.announcement.empty() && !quiet_) tell(setup_.announcement);
  return writer_.run_began(command_pid);
}

void Recorder::run_ended(const Outcome& outcome, bool interrupted) {
  writer_.run_ended(outcome, interrupted);
  for (const std::string& notice : all_remarks(setup_, outcome, interrupted)) {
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
