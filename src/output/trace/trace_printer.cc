#include "output/trace/trace_printer.h"

namespace perfslice {

void TracePrinter::passage_described(const Thread& thread, const Passage& passage) {
  if (!wanted_.keeps(thread.pid, thread.tid)) return;
  ThreadCode& code = threads_[thread.tid];
  if (passage.number == 0) code = {.items = code.items};
  Sizes sizes = {static_cast<uint16_t>(passage.instructions.size()), 0,
                 static_cast<uint16_t>(passage.values())};
  for (const TracedInstruction& each : passage.instructions)
    sizes.items += each.items(request_.what);
  code.sizes.push_back(sizes);
  code.passages.push_back({passage});
}

void TracePrinter::traced(const Thread& thread, const TracePiece& piece) {
  if (!wanted_.keeps(thread.pid, thread.tid)) return;
  ThreadCode& code = threads_[thread.tid];
  lines_.set_thread(thread);
  Position position = {piece.instructions, recounts_ ? code.items : piece.items,
                       piece.values.data()};
  if (position.items >= request_.end_item) return;
  for (size_t at = 0; at < piece.passages.size() && position.items < request_.end_item; ++at) {
    const Sizes sizes = code.sizes[piece.passages[at]];
    if (sizes.items != 0 && position.items + sizes.items > request_.first_item) {
      const bool last = at + 1 == piece.passages.size();
      print(code.passages[piece.passages[at]], position,
            last ? piece.next_address : code.passages[piece.passages[at + 1]].passage.address);
    }
    position.instructions += sizes.instructions;
    position.items += sizes.items;
    position.values += sizes.values;
  }
  code.items = position.items;
  // Flush now, since skipping the rest of a large file takes seconds.
  if (position.items >= request_.end_item) out_.flush();
}

void TracePrinter::print(Known& known, Position position, uint64_t next_address) {
  const Passage& passage = known.passage;
  if (known.prepared.empty()) known.prepared = lines_.prepare(passage);
  const auto next_is_wanted = [&] {
    const uint64_t item = position.items++;
    return item >= request_.first_item && item < request_.end_item;
  };
  const TracedAccess* access = passage.accesses.data();
  for (const TraceLines::Prepared& line : known.prepared) {
    const uint64_t index = position.instructions + line.instruction;
    if (request_.what == Traced::kMemory) {
      for (size_t left = passage.instructions[line.instruction].accesses; left != 0; --left) {
        if (next_is_wanted()) lines_.put_access(index, line, *access, position.values, out_);
        position.values += access++->values();
      }
    } else if (!next_is_wanted()) {
      continue;
    } else if (request_.what == Traced::kSyscalls) {
      lines_.put_call(index, line, position.values, out_);
    } else {
      lines_.put_instruction(index, line, next_address, out_);
    }
  }
  out_.end_row();
}

}  // namespace perfslice
