#include "cli/report_trace.h"

#include "cli/trace_listing.h"
#include "core/error.h"

namespace perfslice {
namespace {

TraceFormat listing_format(Format format) {
  if (format == Format::kTable || format == Format::kWide) return TraceFormat::kTable;
  if (format == Format::kCsv) return TraceFormat::kCsv;
  if (format == Format::kJsonLines) return TraceFormat::kJsonLines;
  throw Error("a trace has no such format", "use --format table, csv or jsonl");
}

// All but a trace of system calls holds every instruction of its range.
void check_held(const Reading& reading, const TraceRequest& stored, const TraceRequest& wanted) {
  const bool whole = stored.first_item == 0 && stored.end_item == TraceRequest::kNoEnd;
  const bool held = wanted.what == stored.what ? wanted.first_item >= stored.first_item
                                               : whole && stored.what != Traced::kSyscalls &&
                                                     wanted.what != Traced::kMemory;
  if (held) return;
  throw Error(reading.name() + " holds only " + trace_text(stored),
              wanted.what == stored.what
                  ? "give a --skip of at least that, as it counts from the thread's start"
                  : "leave out --what, or trace the command again");
}

}  // namespace

void report_trace(Reading& reading, const TraceFlags& flags, const Query& query, bool symbols,
                  const OutputOptions& output) {
  const TraceRequest& stored = *reading.setup().trace;
  const TraceRequest wanted = flags.request(stored);
  check_held(reading, stored, wanted);
  TraceListing listing(output, {wanted, wanted.what != stored.what,
                                flags.style(listing_format(output.format), symbols), query});
  reading.protect_from(listing.file());
  reading.play(listing);
  listing.end();
  if (reading.extent().kind == Extent::Kind::kIncomplete) listing.tell(reading.extent().problem);
  reading.check_readable();
}

}  // namespace perfslice
