#include "store/trace_encoder.h"

#include <algorithm>
#include <utility>

namespace perfslice {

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

}  // namespace perfslice
