#include "core/source.h"

#include <utility>

namespace perfslice {

void Sink::run_began(int32_t command_pid) {
  if (next_ != nullptr) next_->run_began(command_pid);
}

void Sink::snapshots(const Batch& batch) {
  if (next_ != nullptr) next_->snapshots(batch);
}

void Sink::thread_ended(const Thread& thread, const Snapshot& last) {
  if (next_ != nullptr) next_->thread_ended(thread, last);
}

void Sink::tick(uint64_t time_ns) {
  if (next_ != nullptr) next_->tick(time_ns);
}

void Sink::code_mapped(const CodeMapping& mapping) {
  if (next_ != nullptr) next_->code_mapped(mapping);
}

void Sink::marked(const Thread& thread, const Mark& mark) {
  if (next_ != nullptr) next_->marked(thread, mark);
}

void Sink::blocks_counted(const Thread& thread, const BlockVector& vector) {
  if (next_ != nullptr) next_->blocks_counted(thread, vector);
}

void Sink::profiled(const Thread& thread, RowProfile profile) {
  if (next_ != nullptr) next_->profiled(thread, std::move(profile));
}

void Sink::stack_sampled(const Thread& thread, std::span<const uint64_t> chain) {
  if (next_ != nullptr) next_->stack_sampled(thread, chain);
}

void Sink::passage_described(const Thread& thread, const Passage& passage) {
  if (next_ != nullptr) next_->passage_described(thread, passage);
}

void Sink::traced(const Thread& thread, const TracePiece& piece) {
  if (next_ != nullptr) next_->traced(thread, piece);
}

void Sink::idle() {
  if (next_ != nullptr) next_->idle();
}

void Sink::run_ended(const Outcome& outcome) {
  if (next_ != nullptr) next_->run_ended(outcome);
}

void Sink::end() {
  if (next_ != nullptr) next_->end();
}

bool Sink::wants_trace() const { return next_ == nullptr || next_->wants_trace(); }

bool Sink::catch_up() { return next_ == nullptr || next_->catch_up(); }

}  // namespace perfslice
