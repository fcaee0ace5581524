#include "cli/trace_listing.h"

#include <unistd.h>

#include <cerrno>

#include "cli/output_setup.h"
#include "cli/tell.h"
#include "core/text.h"

namespace perfslice {

TraceListing::TraceListing(const OutputOptions& output, const TracePrinter::Options& options)
    : for_people_(options.style.format == TraceFormat::kTable),
      file_(open_output(output)),
      text_([this](std::string_view text) {
        file_->write(text);
        if (file_->failed()) printer_.stop();
      }),
      printer_(options, text_) {}

Sink& TraceListing::run_began(int32_t /*command_pid*/) {
  file_->commit();
  printer_.begin();
  return printer_;
}

void TraceListing::run_ended(const Outcome& outcome, bool /*interrupted*/) {
  text_.flush();
  for (const std::string& notice : outcome.notices) tell(notice);
  for (const std::string& omission : outcome.omissions) tell(omission);
}

void TraceListing::tell(const std::string& notice) const {
  perfslice::tell(notice, !for_people_ && file_->is_same_file(STDERR_FILENO));
}

void TraceListing::end() {
  text_.flush();
  const std::optional<Error> failure = file_->finish();
  if (failure && failure->error_number() != EPIPE) throw Error(*failure);
}

}  // namespace perfslice
