#include "engine/translate/path_reader.h"

#include <algorithm>
#include <array>

#include "engine/translate/profile/thread_profiler.h"
#include "engine/translate/trace_assembler.h"
#include "engine/translate/vector_assembler.h"

namespace perfslice {

wire::PathRequest path_request(const Job& job) {
  if (job.profile) return {.use = wire::PathUse::kProfile};
  if (!job.trace)
    return {.use = job.block_vectors ? wire::PathUse::kVectors : wire::PathUse::kNone};
  constexpr std::array<uint8_t, kTracedNames.size()> kEvents = {
      0,
      bit(wire::kBranches),
      bit(wire::kCalls),
      bit(wire::kReturns),
      bit(wire::kCalls) | bit(wire::kReturns),
      0,
      bit(wire::kSyscalls)};
  return {.use = wire::PathUse::kTrace,
          .events = kEvents[static_cast<size_t>(job.trace->what)],
          .accesses = job.trace->what == Traced::kMemory,
          .first_item = job.trace->first_item,
          .end_item = job.trace->end_item};
}

PathReaders path_readers(const Job& job, Locator* locator) {
  if (job.profile) return profilers(job, *locator);
  if (job.trace) return [] { return std::make_unique<TraceAssembler>(); };
  if (!job.block_vectors) return [] { return std::make_unique<PathReader>(); };
  const auto instructions = std::ranges::find(
      job.layout.columns, Encoding(CountedEvent::kInstructions), &Column::encoding);
  return [blocks = std::make_shared<BlockTable>(),
          column = instructions - job.layout.columns.begin()] {
    return std::make_unique<VectorAssembler>(blocks, column);
  };
}

}  // namespace perfslice
