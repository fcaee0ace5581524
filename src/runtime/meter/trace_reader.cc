#include "runtime/meter/trace_reader.h"

#include <algorithm>
#include <new>

#include "runtime/support/system.h"
#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {

using model::Segment;

uint64_t TraceReader::bytes_needed(const wire::Config& config) {
  if (counters_of(config) == 0) return 0;
  return page_end(kSimulatorOffset - kTraceOffset + sizeof(model::Simulator) +
                  model::Simulator::table_bytes(parameters_of(config)));
}

TraceReader::TraceReader(Context& context, const wire::Config& config) : context_(&context) {
  constexpr wire::EventSet kMarks = bit(wire::kSyscalls) - 1;
  const uint64_t begin = address_of(&context) + kSimulatorOffset;
  discard_memory({begin, address_of(&context) + kTraceOffset + bytes_needed(config)});
  model::Space tables(begin + sizeof(model::Simulator));
  simulator_ = new (pointer_to(begin)) model::Simulator(parameters_of(config), counters_of(config),
                                                        (config.events & kMarks) != 0, tables);
}

uint64_t* TraceReader::place_of(uint64_t counter) const {
  return pointer_to<uint64_t>(address_of(context_) + kTraceEndOffset + counter);
}

uint64_t* TraceReader::last_segment() const {
  const uint64_t* end = place_of(context_->counter);
  uint64_t* marker = begin_;
  while (marker + Segment::words_of(*marker) != end) marker += Segment::words_of(*marker);
  return marker;
}

TraceReader::Trace TraceReader::take_finished() {
  unfinished_ = {last_segment(), place_of(context_->counter)};
  return {{begin_, unfinished_.data()}, Segment::of(unfinished_.front()).pc};
}

TraceReader::Trace TraceReader::take_all(uint32_t not_executed) {
  uint64_t* end = place_of(context_->counter);
  if (not_executed != 0) {
    uint64_t* marker = last_segment();
    const Segment& whole = Segment::of(*marker);
    cut_short_ = whole.prefix(whole.instructions - not_executed);
    *marker = cut_short_.marker();
    end = marker + (cut_short_.instructions != 0 ? cut_short_.words : 0);
  }
  return {{begin_, end}, context_->rip};
}

void TraceReader::set_budget(uint64_t words) {
  context_->counter = -(std::min<uint64_t>(words, kMostTraceBudget) * kTraceWordBytes);
  begin_ = place_of(context_->counter) - unfinished_.size();
  __builtin_memmove(begin_, unfinished_.data(), unfinished_.size_bytes());
  unfinished_ = {};
}

}  // namespace perfslice::runtime
