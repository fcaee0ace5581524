#include "runtime/meter/trace_reader.h"

#include <algorithm>
#include <new>

#include "runtime/meter/path_writer.h"
#include "runtime/support/system.h"
#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {

using model::ModelledPassage;

// The table of passages is there even if it is not used, so that the program's mappings, and with
// them the modelled counts, are the same with and without block vectors.
static uint64_t simulator_offset(const wire::Config& config) {
  return kPathTableOffset + PathWriter::bytes_needed(config);
}

uint64_t TraceReader::bytes_needed(const wire::Config& config) {
  if (counters_of(config) == 0 && !config.path.needs_passages()) return 0;
  const uint64_t before_models = simulator_offset(config) - kTraceOffset;
  if (counters_of(config) == 0) return before_models;
  return page_end(before_models + sizeof(model::Simulator) +
                  model::Simulator::table_bytes(parameters_of(config)));
}

TraceReader::TraceReader(Context& context, const wire::Config& config) : context_(&context) {
  constexpr wire::EventSet kExactEvents = bit(wire::kSyscalls) - 1;
  const uint64_t begin = address_of(&context) + simulator_offset(config);
  discard_memory({begin, address_of(&context) + kTraceOffset + bytes_needed(config)});
  model::Space tables(begin + sizeof(model::Simulator));
  simulator_ = new (pointer_to(begin)) model::Simulator(
      parameters_of(config), counters_of(config), (config.events & kExactEvents) != 0, tables);
}

uint64_t* TraceReader::place_of(uint64_t counter) const {
  return pointer_to<uint64_t>(address_of(context_) + kTraceEndOffset + counter);
}

std::span<uint64_t>& TraceReader::take_so_far() {
  goes_on_ = true;
  return trace_ = {trace_.data(), place_of(context_->counter)};
}

std::span<uint64_t>& TraceReader::take_all(uint32_t not_executed) {
  uint64_t* end = place_of(context_->counter);
  if (not_executed != 0) {
    uint64_t* last = trace_.data();
    while (last + ModelledPassage::words_of(*last) != end) last += ModelledPassage::words_of(*last);
    const ModelledPassage& whole = ModelledPassage::of(*last);
    cut_short_ = whole.prefix(whole.instructions - not_executed);
    *last = cut_short_.label();
    end = last + (cut_short_.instructions != 0 ? cut_short_.words : 0);
  }
  not_begun_.pc = context_->rip;
  *end++ = not_begun_.label();
  goes_on_ = false;
  return trace_ = {trace_.data(), end};
}

void TraceReader::set_budget(uint64_t words) {
  context_->counter = -(std::min<uint64_t>(words, kMostTraceBudget) * kTraceWordBytes);
  const std::span<uint64_t> unfinished = trace_.first(goes_on_ ? trace_.size() : 0);
  trace_ = {place_of(context_->counter) - unfinished.size(), unfinished.size()};
  __builtin_memmove(trace_.data(), unfinished.data(), unfinished.size_bytes());
}

}  // namespace perfslice::runtime
