#include "model/simulator.h"

#include <algorithm>

namespace perfslice::model {

Simulator::Simulator(const Parameters& cpu, CounterSet wanted, bool events_wanted, Space& space)
    : cpu_(cpu),
      wanted_(wanted),
      events_wanted_(events_wanted),
      parts_(wanted),
      chunk_(space),
      branches_(cpu_, space),
      memory_(cpu_, parts_, space),
      core_(cpu_, space) {}

size_t Simulator::table_bytes(const Parameters& cpu) {
  Space space(0);
  const Simulator measured(cpu, 0, false, space);
  return space.next() + kLineBytes;
}

[[gnu::noinline]] size_t Simulator::take_chunk(std::span<uint64_t> trace) {
  // Only the counters of loads and stores need to know whether a vector access spans two lines.
  const bool counts_lines = (wanted_ & (kLoadCounters | kStoreCounters)) != 0;
  const uint8_t irregular =
      ModelledPassage::kHasRangesOrGathers | (counts_lines ? ModelledPassage::kHasVectors : 0);
  uint64_t* const words = trace.data();
  const size_t limit = std::min(trace.size(), ReplayChunk::kMostWords);
  ExecutedPassage* executed = chunk_.executed_passages;
  const ExecutedPassage** irregular_passages = chunk_.irregular;
  uint64_t stand_in = ReplayChunk::kNoAddress;
  size_t word = 0;
  size_t instruction = 0;
  for (;; ++executed) {
    const uint64_t label = words[word];
    const ModelledPassage& passage = ModelledPassage::of(label);
    const size_t next_word = word + ModelledPassage::words_of(label);
    executed->passage = &passage;
    executed->word = word;
    executed->instruction = instruction;
    executed->unknown = false;
    if (next_word >= limit || instruction >= ReplayChunk::kEnoughInstructions) break;

    words[word] = stand_in;
    stand_in += uint64_t{1} << ReplayChunk::kPassageShift;
    if ((passage.irregular & irregular) != 0) [[unlikely]]
      *irregular_passages++ = executed;
    instruction += passage.instructions;
    word = next_word;
  }
  chunk_.words = words;
  chunk_.passage_count = executed - chunk_.executed_passages;
  chunk_.irregular_count = irregular_passages - chunk_.irregular;
  return word;
}

CountCursor Simulator::run(std::span<uint64_t>& trace) {
  trace = trace.subspan(take_chunk(trace));
  for (Incidents* list : chunk_.all_incidents()) list->clear();
  if (parts_.branches) branches_.run(chunk_);
  memory_.run(chunk_);
  for (Incidents* list : chunk_.all_incidents()) list->close();
  if (parts_.core) core_.run(chunk_);
  chunk_.stalls.close();
  return {chunk_, wanted_, events_wanted_};
}

}  // namespace perfslice::model
