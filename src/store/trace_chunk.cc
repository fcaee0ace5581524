#include "store/trace_chunk.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace perfslice {
namespace {

constexpr size_t kLongestTracedInstruction = 15;
constexpr size_t kMostTracedAccesses = 2;

// Returns `number`, or throws Malformed unless it is below `count`.
size_t one_of(uint64_t number, size_t count, const char* what) {
  if (number >= count) throw Malformed(std::string("it names an unknown ") + what);
  return number;
}

TracedAccess read_access(ByteReader& script) {
  return {static_cast<TracedAccess::Kind>(one_of(script.varint(), 3, "kind of access")),
          static_cast<TracedAccess::Form>(one_of(script.varint(), 3, "form of access")),
          static_cast<uint8_t>(within(script.varint(), TracedAccess::kMostLanes, "the lanes")),
          static_cast<uint32_t>(script.varint())};
}

void read_instruction(ByteReader& script, Passage& passage) {
  const uint64_t bits = script.varint();
  const std::string_view code = script.text();
  passage.code += code;
  TracedInstruction& instruction = passage.instructions.emplace_back();
  instruction.length = within(code.size(), kLongestTracedInstruction, "an instruction's length");
  instruction.kind = static_cast<TracedInstruction::Kind>(bits % 8);
  instruction.accesses = within(bits / 8, kMostTracedAccesses, "the number of accesses");
  if (instruction.direct()) instruction.displacement = static_cast<int32_t>(script.difference(0));
  for (size_t at = 0; at < instruction.accesses; ++at) {
    passage.accesses.push_back(read_access(script));
  }
}

}  // namespace

TracedThread& TraceEncoder::begin_step(const Thread& thread, TraceStep step) {
  constexpr size_t kEnoughBytes = size_t{2} << 20;
  if (script_.size() + places_.size() + values_.size() >= kEnoughBytes) flush();
  due_ = std::min(due_, std::chrono::steady_clock::now() + longest_wait_);
  TracedThread& traced = threads_[thread.tid];
  if (std::exchange(current_, &traced) != &traced) {
    script_ += static_cast<char>(TraceStep::kThread);
    put_id(script_, thread.pid);
    put_id(script_, thread.tid);
  }
  script_ += static_cast<char>(step);
  return traced;
}

uint64_t TraceEncoder::number_of(const Function* function) {
  constexpr size_t kLongest = 65'536;
  const auto [known, is_new] = functions_.try_emplace(function, functions_.size());
  if (is_new) {
    script_ += static_cast<char>(TraceStep::kFunction);
    put_text(script_, std::string_view(function->name).substr(0, kLongest));
    put_text(script_, function->file);
  }
  return known->second;
}

void TraceEncoder::passage_described(const Thread& thread, const Passage& passage) {
  for (const CodeName& name : passage.names) number_of(name.function);
  TracedThread& traced = begin_step(thread, TraceStep::kPassage);
  traced.history.learn(passage);
  put_varint(script_, (passage.taken ? 1 : 0) | (passage.number == 0 ? 2 : 0));
  put_difference(script_, passage.address, std::exchange(traced.address, passage.address));
  put_varint(script_, passage.instructions.size());
  std::string_view code = passage.code;
  const TracedAccess* access = passage.accesses.data();
  for (const TracedInstruction& instruction : passage.instructions) {
    put_varint(script_,
               static_cast<uint64_t>(instruction.kind) + 8 * uint64_t{instruction.accesses});
    put_text(script_, code.substr(0, instruction.length));
    code.remove_prefix(instruction.length);
    if (instruction.direct()) put_difference(script_, int64_t{instruction.displacement}, 0);
    for (const auto* end = access + instruction.accesses; access != end; ++access) {
      put_varint(script_, static_cast<uint64_t>(access->kind));
      put_varint(script_, static_cast<uint64_t>(access->form));
      put_varint(script_, access->lanes);
      put_varint(script_, access->bytes);
    }
  }
  put_varint(script_, passage.names.size());
  for (const CodeName& name : passage.names) {
    put_varint(script_, name.instruction);
    put_varint(script_, number_of(name.function));
    put_difference(script_, name.offset, std::exchange(traced.offset, name.offset));
  }
}

void TraceEncoder::traced(const Thread& thread, const TracePiece& piece) {
  TracedThread& traced = begin_step(thread, TraceStep::kPiece);
  put_difference(script_, piece.instructions,
                 std::exchange(traced.instructions, piece.instructions));
  put_difference(script_, piece.items, std::exchange(traced.items, piece.items));
  put_difference(script_, piece.next_address, std::exchange(traced.address, piece.next_address));
  put_varint(script_, piece.passages.size());

  TraceHistory& history = traced.history;
  places_.resize(places_.size() + piece.passages.size());
  char* place = places_.data() + places_.size() - piece.passages.size();
  const uint64_t* value = piece.values.data();
  for (const uint32_t number : piece.passages) {
    const std::span<const uint32_t> candidates = history.candidates();
    size_t found = std::ranges::find(candidates, number) - candidates.begin();
    if (found == candidates.size()) [[unlikely]] {
      found = TraceHistory::kUnforeseen;
      put_varint(script_, history.passages() - 1 - number);
      history.add_candidate(number);
    }
    *place++ = static_cast<char>(found);
    for (uint64_t& earlier : history.pass(number)) {
      put_difference(values_, *value, earlier);
      earlier = *value++;
    }
  }
  idle();
}

void TraceEncoder::thread_ended(const Thread& thread, const Snapshot& /*last*/) {
  if (!threads_.contains(thread.tid)) return;
  begin_step(thread, TraceStep::kThreadEnded);
  threads_.erase(thread.tid);
  current_ = nullptr;
}

void TraceEncoder::idle() {
  if (std::chrono::steady_clock::now() >= due_) flush();
}

void TraceEncoder::flush() {
  if (script_.empty()) return;
  std::string payload;
  for (std::string* part : {&script_, &places_, &values_}) {
    blocks_.put(payload, *part);
    part->clear();
  }
  current_ = nullptr;
  due_ = std::chrono::steady_clock::time_point::max();
  write_(payload);
}

Passage TraceDecoder::read_passage(ByteReader& script, TracedThread& traced) const {
  const uint64_t flags = script.varint();
  Passage passage = {
      .number = (flags & 2) != 0 ? 0 : static_cast<uint32_t>(traced.history.passages()),
      .address = traced.address = script.difference(traced.address),
      .taken = (flags & 1) != 0};
  const size_t size = within(script.varint(), Passage::kMostInstructions, "a passage's length");
  if (size == 0) throw Malformed("a passage is empty");
  passage.instructions.reserve(size);
  for (size_t at = 0; at < size; ++at) {
    read_instruction(script, passage);
    if (size != 1 && passage.instructions[at].kind == TracedInstruction::Kind::kSyscall) {
      throw Malformed("a system call is not a passage of its own");
    }
  }
  for (size_t left = within(script.varint(), size, "the number of names"); left != 0; --left) {
    passage.names.push_back({static_cast<uint32_t>(one_of(script.varint(), size, "instruction")),
                             &functions_[one_of(script.varint(), functions_.size(), "function")],
                             traced.offset = script.difference(traced.offset)});
  }
  traced.history.learn(passage);
  return passage;
}

TracePiece TraceDecoder::read_piece(ByteReader& script, ByteReader& places, ByteReader& values,
                                    TracedThread& traced) {
  traced.instructions = script.difference(traced.instructions);
  traced.items = script.difference(traced.items);
  traced.address = script.difference(traced.address);
  passages_.resize(within(script.varint(), TracePiece::kMostPassages, "a piece's length"));
  values_.clear();
  TraceHistory& history = traced.history;
  for (uint32_t& number : passages_) {
    const uint8_t place = places.u8();
    if (place < history.candidates().size()) [[likely]] {
      number = history.candidates()[place];
    } else if (place == TraceHistory::kUnforeseen) {
      number = history.passages() - 1 - one_of(script.varint(), history.passages(), "passage");
      history.add_candidate(number);
    } else {
      throw Malformed("it names an unknown passage");
    }
    for (uint64_t& value : history.pass(number))
      values_.push_back(value = values.difference(value));
  }
  return {traced.instructions, traced.items, passages_, values_, traced.address};
}

void TraceDecoder::replay(std::string_view payload, Sink& sink) {
  ByteReader chunk(payload);
  ByteReader script = blocks_[0].read(chunk);
  ByteReader places = blocks_[1].read(chunk);
  ByteReader values = blocks_[2].read(chunk);
  std::optional<Thread> thread;
  while (!script.empty()) {
    const auto step = static_cast<TraceStep>(script.u8());
    if (step == TraceStep::kThread) {
      thread = {script.id(), script.id()};
    } else if (step == TraceStep::kFunction) {
      functions_.push_back({std::string(script.text()), std::string(script.text())});
    } else if (!thread) {
      throw Malformed("a step has no thread");
    } else if (step == TraceStep::kPassage) {
      sink.passage_described(*thread, read_passage(script, threads_[thread->tid]));
    } else if (step == TraceStep::kPiece) {
      sink.traced(*thread, read_piece(script, places, values, threads_[thread->tid]));
    } else if (step == TraceStep::kThreadEnded) {
      threads_.erase(thread->tid);
      sink.thread_ended(*thread, {});
    } else {
      throw Malformed("it has an unknown step");
    }
  }
}

}  // namespace perfslice
