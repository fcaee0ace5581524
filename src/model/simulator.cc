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

template <typename... Readers>
[[gnu::always_inline]] inline size_t Simulator::take_chunk(std::span<uint64_t> trace,
                                                           size_t most_instructions,
                                                           Readers... readers) {
  // Only the counters of loads and stores need to know whether a vector access spans two lines.
  const bool counts_lines = (wanted_ & (kLoadCounters | kStoreCounters)) != 0;
  const uint8_t irregular =
      ModelledPassage::kHasRangesOrGathers | (counts_lines ? ModelledPassage::kHasVectors : 0);
  uint64_t* const words = trace.data();
  const size_t limit = std::min(trace.size(), ReplayChunk::kMostWords);
  const size_t enough = std::min(ReplayChunk::kEnoughInstructions, most_instructions);
  ExecutedPassage* executed = chunk_.executed_passages;
  uint64_t stand_in = ReplayChunk::kNoAddress;
  size_t word = 0;
  size_t instruction = 0;
  chunk_.irregular_count = 0;
  for (;; ++executed) {
    const uint64_t label = words[word];
    const ModelledPassage& passage = ModelledPassage::of(label);
    const size_t next_word = word + ModelledPassage::words_of(label);
    executed->passage = &passage;
    executed->word = word;
    executed->instruction = instruction;
    executed->unknown = false;
    if (next_word >= limit || instruction >= enough) [[unlikely]]
      break;

    words[word] = stand_in;
    stand_in += uint64_t{1} << ReplayChunk::kPassageShift;
    word = next_word;
    instruction += passage.instructions;
    if ((passage.irregular & irregular) != 0) [[unlikely]]
      chunk_.irregular[chunk_.irregular_count++] = executed;
    (readers.read(*executed, passage), ...);
  }
  (readers.finish(), ...);
  chunk_.words = words;
  chunk_.passage_count = executed - chunk_.executed_passages;
  return word;
}

[[gnu::noinline]] size_t Simulator::read_chunk(std::span<uint64_t> trace, bool only_memory) {
  using Sorter = BranchUnit::Sorter;
  using Fetcher = MemorySystem::Fetcher;
  const bool timed = parts_.core && !only_memory;
  const size_t most = timed ? core_.most_instructions() : ReplayChunk::kEnoughInstructions;
  if (!parts_.branches || only_memory) {
    return parts_.fetch ? take_chunk(trace, most, Fetcher(memory_, chunk_))
                        : take_chunk(trace, most);
  }
  if (!parts_.fetch) return take_chunk(trace, most, Sorter(branches_, chunk_));
  if (!timed || !core_.recalls())
    return take_chunk(trace, most, Sorter(branches_, chunk_), Fetcher(memory_, chunk_));
  return take_chunk(trace, most, Sorter(branches_, chunk_), Fetcher(memory_, chunk_),
                    core_.recaller(chunk_));
}

CountCursor Simulator::run(std::span<uint64_t>& trace, bool only_memory) {
  for (Incidents& list : chunk_.incidents) list.clear();
  trace = trace.subspan(read_chunk(trace, only_memory));
  if (parts_.branches && !only_memory) branches_.run(chunk_);
  memory_.run(chunk_);
  for (Incidents& list : chunk_.incidents) list.close();
  if (parts_.core && !only_memory) core_.run(chunk_);
  return {chunk_, wanted_, events_wanted_};
}

}  // namespace perfslice::model
