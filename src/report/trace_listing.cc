#include "report/trace_listing.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/error.h"
#include "core/text.h"
#include "os/output_file.h"
#include "output/trace/x86_names.h"
#include "report/output.h"

namespace perfslice {
namespace {

TraceFormat listing_format(Format format) {
  if (format == Format::kTable || format == Format::kWide) return TraceFormat::kTable;
  if (format == Format::kCsv) return TraceFormat::kCsv;
  if (format == Format::kJsonLines) return TraceFormat::kJsonLines;
  throw Error("a trace has no such format", "use --format table, csv or jsonl");
}

// Throws Error unless the stored trace can give `wanted`. Every kind of trace but one of system
// calls holds all the instructions of its range.
void check_held(const Recording& recording, const TraceRequest& stored,
                const TraceRequest& wanted) {
  const bool whole = stored.first_item == 0 && stored.end_item == TraceRequest::kNoEnd;
  const bool held = wanted.what == stored.what ? wanted.first_item >= stored.first_item
                                               : whole && stored.what != Traced::kSyscalls &&
                                                     wanted.what != Traced::kMemory;
  if (held) return;
  throw Error(recording.name() + " holds only " + trace_text(stored),
              wanted.what == stored.what
                  ? "give a --skip of at least that, as it counts from the thread's start"
                  : "leave out --what, or trace the command again");
}

}  // namespace

TraceRequest TraceSelection::request(const TraceRequest& defaults) const {
  TraceRequest request = defaults;
  request.what = what.value_or(defaults.what);
  request.first_item = skip.value_or(defaults.first_item);
  const uint64_t room = request.end_item - std::min(request.first_item, request.end_item);
  if (count && *count < room) request.end_item = request.first_item + *count;
  return request;
}

TraceStyle TraceSelection::style(TraceFormat format, bool symbols) const {
  return {format, symbols, disassemble ? perfslice::disassemble : nullptr, x86_call_name};
}

std::string trace_text(const TraceRequest& request) {
  std::string text = fmt::format("--what {}", kTracedNames.at(static_cast<size_t>(request.what)));
  if (request.first_item != 0) text += fmt::format(" --skip {}", request.first_item);
  if (request.end_item != TraceRequest::kNoEnd) {
    text += fmt::format(" --count {}", request.end_item - request.first_item);
  }
  return text;
}

TraceListing::TraceListing(const Output& output, const TracePrinter::Options& options)
    : for_people_(options.style.format == TraceFormat::kTable),
      file_(output.open()),
      text_([this](std::string_view text) {
        file_->write(text);
        if (file_->failed()) printer_.stop();
      }),
      printer_(options, text_) {
  next_ = &printer_;
}

void TraceListing::run_began(int32_t /*command_pid*/) {
  file_->commit();
  printer_.begin();
}

void TraceListing::run_ended(const Outcome& outcome) {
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

void report_trace(Recording& recording, const TraceSelection& selection, const Query& query,
                  bool symbols, const Output& output) {
  const TraceRequest& stored = *recording.job().trace;
  const TraceRequest wanted = selection.request(stored);
  check_held(recording, stored, wanted);
  TraceListing listing(output,
                       {wanted, wanted.what != stored.what,
                        selection.style(listing_format(output.style.format), symbols), query});
  recording.protect_from(listing.file());
  recording.play(listing);
  listing.end();
  if (recording.extent().kind == Extent::Kind::kIncomplete)
    listing.tell(recording.extent().problem);
  recording.check_readable();
}

}  // namespace perfslice
