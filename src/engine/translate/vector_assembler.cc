#include "engine/translate/vector_assembler.h"

#include <algorithm>
#include <utility>

namespace perfslice {

uint32_t BlockTable::number_of(const MappingReader::Code* code, uint64_t address) {
  static const std::string no_path;
  const bool in_file = code != nullptr && code->path != nullptr;
  const std::string& path = in_file ? *code->path : no_path;
  File& known = files_[path];
  if (known.blocks.empty()) known.load_order = in_file ? code->serial : 0;
  const uint64_t offset = in_file ? address - code->bias : address;
  const auto [block, is_new] = known.blocks.try_emplace(offset, sums_.size());
  if (is_new) {
    new_blocks_.push_back({known.load_order, path, offset});
    sums_.push_back(0);
  }
  return block->second;
}

void BlockTable::send(uint64_t clock, const Thread& thread, Sink& sink) {
  // Scanning every block is faster than sorting a large share of them.
  constexpr size_t kSparse = 32;
  counts_.clear();
  if (summed_.size() * kSparse < sums_.size()) {
    std::ranges::sort(summed_);
  } else {
    size_t found = 0;
    for (uint32_t block = 0; found < summed_.size(); ++block) {
      summed_[found] = block;
      found += sums_[block] != 0 ? 1 : 0;
    }
  }
  for (const uint32_t block : summed_) counts_.push_back({block, std::exchange(sums_[block], 0)});
  summed_.clear();
  sink.blocks_counted(thread, {clock, new_blocks_, counts_});
  new_blocks_.clear();
}

void VectorAssembler::take(wire::Packet kind, PacketFields fields, const Context& context) {
  using enum wire::Packet;
  if (kind == kPassage) {
    learn(fields, context.mappings);
  } else if (kind == kCounts) {
    count(fields);
  } else if (kind == kPart) {
    count_part(fields.take<wire::PassagePart>());
  } else if (kind == kRuntimeInstruction) {
    const auto packet = fields.take<wire::RuntimeInstruction>();
    runtime_block_ = blocks_->number_of(
        packet.mapping_known ? context.mappings.code_at(packet.pc) : nullptr, packet.pc);
    ++by_block_[*runtime_block_];
  } else if (kind == kTakenBack && runtime_block_) {
    if (--by_block_[*runtime_block_] == 0) by_block_.erase(*runtime_block_);
  } else if (kind == kRestart) {
    settle_passages();
    passages_.clear();
    shares_.clear();
  }
}

void VectorAssembler::learn(PacketFields fields, const MappingReader& mappings) {
  const auto header = fields.take<wire::PassageHeader>();
  instructions_.clear();
  fields.take_into(instructions_, header.instructions);
  const MappingReader::Code* code = header.mapping_known ? mappings.code_at(header.pc) : nullptr;
  const auto begin = static_cast<uint32_t>(shares_.size());
  uint64_t address = header.pc;
  bool starts_block = true;
  for (const wire::PathInstruction& instruction : instructions_) {
    if (starts_block) shares_.push_back({blocks_->number_of(code, address), 0});
    ++shares_.back().instructions;
    address += instruction.length;
    starts_block = (instruction.events & bit(wire::kBranches)) != 0;
  }
  passages_.push_back({.begin = begin, .end = static_cast<uint32_t>(shares_.size())});
}

void VectorAssembler::count(PacketFields fields) {
  while (!fields.empty()) {
    const auto [number, times] = fields.take<wire::PassageCount>();
    if (number >= passages_.size() || times == 0) continue;
    if (passages_[number].times == 0) counted_.push_back(number);
    passages_[number].times += times;
  }
}

void VectorAssembler::count_part(wire::PassagePart part) {
  if (part.number >= passages_.size()) return;
  uint32_t begin = 0;
  for (uint32_t at = passages_[part.number].begin; at < passages_[part.number].end; ++at) {
    const uint32_t end = begin + shares_[at].instructions;
    const uint32_t first = std::max<uint32_t>(begin, part.begin);
    const uint32_t last = std::min<uint32_t>(end, part.end);
    if (first < last) by_block_[shares_[at].block] += last - first;
    begin = end;
  }
}

void VectorAssembler::settle_passages() {
  for (const uint32_t number : std::exchange(counted_, {})) {
    const Known& passage = passages_[number];
    for (uint32_t at = passage.begin; at < passage.end; ++at) {
      by_block_[shares_[at].block] += passage.times * shares_[at].instructions;
    }
  }
}

// Only a killed thread can have run other instructions than it reported. Unreported instructions go
// to a block at address 0.
void VectorAssembler::end_row(uint64_t clock, uint64_t instructions, const Context& context) {
  uint64_t left = instructions - std::exchange(row_start_, instructions);
  if (left == 0) return;
  const auto add = [&](uint32_t block, uint64_t wanted) {
    const uint64_t granted = std::min(wanted, left);
    if (granted != 0) blocks_->add(block, granted);
    left -= granted;
  };
  for (const uint32_t number : counted_) {
    Known& passage = passages_[number];
    for (uint32_t at = passage.begin; at < passage.end; ++at) {
      add(shares_[at].block, passage.times * shares_[at].instructions);
    }
    passage.times = 0;
  }
  for (const auto& [block, count] : by_block_) add(block, count);
  if (left != 0) add(blocks_->number_of(nullptr, 0), left);
  counted_.clear();
  by_block_.clear();
  runtime_block_.reset();
  blocks_->send(clock, context.thread, context.sink);
}

void VectorAssembler::rows_coming(const Batch& batch, const Context& context) {
  for (size_t row = 0; row < batch.size(); ++row) {
    end_row(batch.counts(0)[row], batch.counts(instructions_column_)[row], context);
  }
}

void VectorAssembler::thread_ending(std::span<const uint64_t> counts, const Context& context) {
  end_row(counts[0], counts[instructions_column_], context);
}

}  // namespace perfslice
