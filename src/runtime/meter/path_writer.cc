#include "runtime/meter/path_writer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/meter/code_log.h"
#include "runtime/meter/tool_link.h"
#include "runtime/support/guest_memory.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {
namespace {

using wire::Packet;

}  // namespace

EventLanes::EventLanes(wire::EventSet events) {
  events_[count_++] = wire::kInstructions;
  for (uint8_t index = 0; index < wire::kSyscalls; ++index) {
    if ((events >> index & 1) != 0) events_[count_++] = static_cast<wire::Event>(index);
  }
  width_ = 64 / std::max<size_t>(count_, 2);
  mask_ = (uint64_t{1} << width_) - 1;
}

uint64_t EventLanes::sums_of(const PassageRecord& passage) const {
  uint64_t sums = passage.size;
  for (size_t lane = 1; lane < count_; ++lane) {
    for (size_t at = 0; at < passage.size; ++at) {
      sums += uint64_t{(events_at(passage, at) >> events_[lane]) & 1U} << lane * width_;
    }
  }
  return sums;
}

uint64_t PathWriter::bytes_needed(const wire::Config& config) {
  return page_end(path_table_bytes(config) + kPathListBytes);
}

PathWriter::PathWriter(const wire::Config& config, uint64_t memory, RowWriter& rows,
                       wire::Channel& channel)
    : request_(config.path),
      rows_(&rows),
      channel_(&channel),
      lanes_(config.events),
      steps_(rows, memory + path_table_bytes(config), stack_pointer_distance(config),
             config.modelled_counters()),
      table_(memory),
      table_end_(memory + path_table_bytes(config)),
      touched_(pointer_to<uint32_t>(table_end_)) {}

void PathWriter::resume() {
  if (result_ || for_profile()) flush();
  if (generation_ == passage_table.generation()) return;
  flush();
  if (request_.needs_passages()) discard_memory({table_, table_end_});
  generation_ = passage_table.generation();
  described_ = 0;
  if (active()) rows_->append_packet(Packet::kRestart, {});
}

void PathWriter::flush() {
  if (for_profile()) return steps_.flush();
  if (result_) rows_->append_packet(Packet::kReturned, {bytes_of(*result_)});
  result_.reset();
  unsent_passages_ = 0;
  sent_much_ |= touched_count_ > wire::Channel::kRingWords / 8;
  std::array<wire::PassageCount, 512> counts;
  while (touched_count_ != 0) {
    const std::span batch = std::span(counts).first(std::min(touched_count_, counts.size()));
    for (wire::PassageCount& count : batch) {
      Entry& entry = entry_of(touched_[--touched_count_]);
      count = {entry.ordinal - 1, -std::exchange(entry.minus_times, 0)};
    }
    rows_->append_packet(Packet::kCounts, {std::as_bytes(batch)});
  }
}

void PathWriter::begin_instruction(const Context& context, uint8_t events, uint8_t length,
                                   uint64_t instructions) {
  const auto& gpr = context.gpr;
  wire::RuntimeInstruction packet = {
      .pc = instruction_pc_ = context.rip,
      .instructions = instructions,
      .items = channel_->traced_items,
      .instruction = {.length = length, .events = events},
      .call = {gpr[kRax], gpr[kRdi], gpr[kRsi], gpr[kRdx], gpr[kR10], gpr[kR8], gpr[kR9]},
      .mapping_known = !code_log.overflowed()};
  instruction_items_ = packet.instruction.items(request_);
  channel_->traced_items += instruction_items_;
  const bool in_range = packet.items >= request_.first_item && packet.items < end_item();
  instruction_sent_ =
      counts_rows() || (in_range && (instruction_items_ != 0 || request_.needs_passages()));
  if (!instruction_sent_) return;
  if (!for_vectors()) perfslice_guarded_copy(packet.code.data(), pointer_to(packet.pc), length);
  rows_->append_packet(Packet::kRuntimeInstruction, {bytes_of(packet)});
}

void PathWriter::end_instruction(const Context& context) {
  const bool restarts = context.rip == instruction_pc_;
  if (std::exchange(instruction_sent_, false) && for_trace() && !restarts) {
    result_ = context.gpr[kRax];
  }
}

void PathWriter::take_instruction_back() {
  channel_->traced_items -= instruction_items_;
  if (std::exchange(instruction_sent_, false)) rows_->append_packet(Packet::kTakenBack, {});
}

uint32_t PathWriter::number_of(uint32_t label) {
  if (entry_of(label).ordinal == 0) [[unlikely]]
    describe(label);
  return entry_of(label).ordinal - 1;
}

[[gnu::noinline]] void PathWriter::describe(uint32_t label) {
  const PassageRecord& passage = passage_table.of(label);
  Entry& entry = entry_of(label);
  entry.ordinal = ++described_;
  size_t accesses = 0;
  size_t bytes = 0;
  if (counts_rows()) entry.sums = lanes_.sums_of(passage);
  if (for_profile())
    entry.stack_pointers = has_stack_pointer(passage.instructions().back()) ? 1 : 0;
  if (!for_vectors()) {
    for (const wire::PathInstruction& instruction : passage.instructions()) {
      accesses += instruction.accesses;
      bytes += instruction.length;
    }
  }
  const wire::PassageHeader header = {passage.pc, passage.size, passage.taken,
                                      !code_log.overflowed()};
  rows_->append_packet(Packet::kPassage, {bytes_of(header), std::as_bytes(passage.instructions()),
                                          std::as_bytes(std::span(passage.accesses, accesses)),
                                          std::as_bytes(std::span(passage.code, bytes))});
}

[[gnu::noinline]] void PathWriter::touch(uint32_t label) {
  if (!active()) {
    entry_of(label).sums = lanes_.sums_of(passage_table.of(label));
    return;
  }
  number_of(label);
  if (touched_count_ == kMostTouched) flush();
  touched_[touched_count_++] = label;
}

uint64_t PathWriter::add_steps(std::span<const uint32_t> labels) {
  const uint64_t table = table_;
  uint64_t sums = 0;
  while (!labels.empty()) {
    const std::span some = labels.first(std::min(labels.size(), StepWriter::kMostAtOnce));
    StepWriter::Cursor& kept = steps_.make_room();
    StepWriter::Cursor cursor = kept;
#pragma GCC unroll 4
    for (const uint32_t& label : some) {
      const Entry& entry = *pointer_to<Entry>(table + label);
      if (entry.ordinal == 0) [[unlikely]]
        describe(label);
      sums += entry.sums;
      cursor.add(entry.ordinal - 1, &label, entry.stack_pointers);
    }
    kept = cursor;
    labels = labels.subspan(some.size());
  }
  return sums;
}

uint64_t PathWriter::count(std::span<const uint32_t> labels) {
  if (for_profile()) return add_steps(labels);
  // Wakes the tool early after a long vector, so that it has made room before the next one comes.
  if (std::exchange(sent_much_, false)) rows_->wake_reader();
  // No entry's count may wrap around.
  if ((unsent_passages_ += labels.size()) >> 31 != 0) flush();
  const uint64_t table = table_;
  uint64_t sums = 0;
  const auto add = [&](uint32_t label) {
    Entry& entry = *pointer_to<Entry>(table + label);
    bool first = false;
    asm("subl $1, %0" : "+m"(entry.minus_times), "=@ccc"(first));
    if (first) [[unlikely]]
      touch(label);
    sums += entry.sums;
  };
  constexpr size_t kGroup = 8;
  size_t at = 0;
  for (; at + kGroup <= labels.size(); at += kGroup) {
    std::array<uint32_t, kGroup> group;
#pragma GCC unroll 8
    for (size_t each = 0; each < kGroup; ++each) group[each] = labels[at + each];
#pragma GCC unroll 8
    for (const uint32_t label : group) add(label);
  }
  for (const uint32_t label : labels.subspan(at)) add(label);
  return sums;
}

// `place` is where the label lay in the trace.
void PathWriter::count_part(uint32_t label, const void* place, size_t begin, size_t end) {
  if (begin == end || !active()) return;
  if (for_profile()) {
    const uint32_t number = number_of(label);
    const size_t size = lanes_.lane(entry_of(label).sums, 0);
    StepWriter::Cursor& cursor = steps_.make_room();
    if (end - begin != size) cursor.note_part(begin, end);
    return cursor.add(number, place, end == size ? entry_of(label).stack_pointers : 0);
  }
  const wire::PassagePart part = {number_of(label), static_cast<uint16_t>(begin),
                                  static_cast<uint16_t>(end)};
  rows_->append_packet(Packet::kPart, {bytes_of(part)});
}

void PathWriter::count(const model::ReplayChunk& chunk, size_t begin, size_t end) {
  if (begin == end) return;
  const model::ExecutedPassage* executed = &chunk.passage_with(begin);
  if (for_profile()) steps_.seek(chunk, begin);
  for (; executed->instruction < end; ++executed) {
    const uint32_t label = executed->passage->id() * PassageTable::kLabelStep;
    const size_t first = std::max<size_t>(begin, executed->instruction) - executed->instruction;
    const size_t last = std::min<size_t>(end, executed[1].instruction) - executed->instruction;
    if (for_profile() && entry_of(label).ordinal == 0) {
      steps_.describe_sums(*executed->passage, passage_table.of(label).size,
                           passage_table.of(label).taken);
    }
    number_of(label);
    if (for_vectors() && last - first == lanes_.lane(entry_of(label).sums, 0)) {
      count({&label, 1});
    } else {
      count_part(label, chunk.words + executed->word, first, last);
    }
    if (for_profile() && first != last) steps_.charge(chunk, *executed, first, last);
  }
}

PathWriter::PassageSizes PathWriter::measure(const PassageRecord& passage,
                                             size_t instructions) const {
  PassageSizes sizes = {.instructions = static_cast<uint16_t>(instructions), .words = 1};
  const wire::PathAccess* access = passage.accesses;
  for (const wire::PathInstruction& instruction : passage.instructions().first(instructions)) {
    sizes.items += instruction.items(request_);
    for (size_t at = 0; at < instruction.accesses; ++at) sizes.words += 2 * access++->words();
  }
  return sizes;
}

PathWriter::PassageSizes PathWriter::sizes_of(uint32_t label) const {
  PassageSizes& sizes = entry_of(label).sizes;
  if (sizes.words == 0) [[unlikely]]
    sizes = measure(passage_table.of(label), passage_table.of(label).size);
  return sizes;
}

std::span<uint32_t> PathWriter::last_passage(std::span<uint32_t> words) {
  if (!request_.accesses) return words.last(1);
  while (sizes_of(words[0]).words != words.size()) words = words.subspan(sizes_of(words[0]).words);
  return words;
}

// Returns the first passage with which the items would reach `end_item`, or `last`.
uint32_t* PathWriter::pass_over(uint32_t* at, const uint32_t* last, uint64_t end_item,
                                TraceTotals& totals) const {
  constexpr ptrdiff_t kGroup = 64;
  while (at != last) {
    const uint32_t* const group_end = at + std::min(last - at, kGroup);
    PassageSizes sizes = request_.accesses ? PassageSizes{} : sum_of({at, group_end});
    // If the words do not add up, some of the group have not been measured yet.
    if (sizes.words == group_end - at && totals.items + sizes.items < end_item) {
      at += totals.pass(sizes);
      continue;
    }
    for (; at < group_end; at += totals.pass(sizes)) {
      sizes = sizes_of(*at);
      if (totals.items + sizes.items >= end_item) return at;
    }
  }
  return at;
}

// One addition adds all three fields.
PathWriter::PassageSizes PathWriter::sum_of(std::span<const uint32_t> labels) const {
  uint64_t sum = 0;
#pragma GCC unroll 8
  for (const uint32_t label : labels) sum += entry_of(label).sums;
  return std::bit_cast<PassageSizes>(sum);
}

uint64_t PathWriter::end_item() const {
  return session->trace_unwanted.load(std::memory_order_relaxed) ? 0 : request_.end_item;
}

// Sends one packet, with the tool's numbers in place of the labels. Returns the first passage not
// sent.
uint32_t* PathWriter::send_some(uint32_t* at, const uint32_t* last, uint64_t last_pc,
                                TraceTotals& totals) {
  constexpr ptrdiff_t kEnoughWords = 2048;
  wire::PathHeader header = {totals.instructions, totals.items};
  const uint32_t* const begin = at;
  for (; at != last && at - begin < kEnoughWords && totals.items < request_.end_item;
       ++header.passages) {
    const uint32_t words = totals.pass(sizes_of(*at));
    *at = number_of(*at);
    // Without accesses each passage is one word, so the next load need not wait for `words`.
    if (request_.accesses) [[unlikely]] {
      at += words;
    } else {
      ++at;
    }
  }
  header.next_pc = at != last ? passage_table.of(*at).pc : last_pc;
  rows_->append_packet(
      Packet::kPath,
      {bytes_of(header), std::as_bytes(std::span(begin, static_cast<const uint32_t*>(at)))});
  return at;
}

uint64_t PathWriter::send(std::span<uint32_t> whole, uint64_t next_pc, uint64_t instructions) {
  TraceTotals totals = {instructions, channel_->traced_items};
  const uint32_t* const last = whole.data() + whole.size();
  uint32_t* at = pass_over(whole.data(), last, request_.first_item, totals);
  while (at != last && totals.items < end_item()) at = send_some(at, last, next_pc, totals);
  pass_over(at, last, ~uint64_t{0}, totals);
  channel_->traced_items = totals.items;
  return totals.instructions - instructions;
}

uint64_t PathWriter::send_cut_short(std::span<uint32_t> words, uint32_t not_executed,
                                    uint64_t instructions) {
  const PassageRecord& passage = passage_table.of(words[0]);
  const PassageSizes sizes = measure(passage, passage.size - not_executed);
  const wire::PathHeader header = {.instructions = instructions,
                                   .items = channel_->traced_items,
                                   .passages = 1,
                                   .not_executed = not_executed};
  channel_->traced_items += sizes.items;
  if (sizes.instructions != 0 && channel_->traced_items >= request_.first_item &&
      header.items < end_item()) {
    words[0] = number_of(words[0]);
    rows_->append_packet(Packet::kPath,
                         {bytes_of(header), std::as_bytes(words.first(sizes.words))});
  }
  return sizes.instructions;
}

}  // namespace perfslice::runtime
