#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/trace.h"
#include "engine/translate/path_reader.h"

namespace perfslice {

// Numbers the basic blocks of all threads of a run, and accumulates one vector at a time.
class BlockTable {
 public:
  // `code` is what is mapped at the address, or null.
  uint32_t number_of(const MappingReader::Code* code, uint64_t address);

  void add(uint32_t block, uint64_t instructions) {
    if (sums_[block] == 0) summed_.push_back(block);
    sums_[block] += instructions;
  }
  // Sends the accumulated vector to the sink, and clears it.
  void send(uint64_t clock, const Thread& thread, Sink& sink);

 private:
  struct File {
    uint32_t load_order;
    std::unordered_map<uint64_t, uint32_t> blocks;  // By offset.
  };

  std::map<std::string, File> files_;
  std::vector<CodeBlock> new_blocks_;
  std::vector<uint64_t> sums_;
  std::vector<uint32_t> summed_;
  std::vector<BlockCount> counts_;
};

// Makes a vector for each of a thread's rows, from how often it ran each passage.
class VectorAssembler final : public PathReader {
 public:
  VectorAssembler(std::shared_ptr<BlockTable> blocks, size_t instructions_column)
      : blocks_(std::move(blocks)), instructions_column_(instructions_column) {}

  void take(wire::Packet kind, PacketFields fields, const Context& context) override;
  void rows_coming(const Batch& batch, const Context& context) override;
  void thread_ending(std::span<const uint64_t> counts, const Context& context) override;

 private:
  // The part of a passage that lies in one block. Counts are kept per passage until the row ends.
  struct Share {
    uint32_t block;
    uint32_t instructions;
  };
  struct Known {
    uint64_t times = 0;
    uint32_t begin;  // A range in `shares_`.
    uint32_t end;
  };

  void learn(PacketFields fields, const MappingReader& mappings);
  void count(PacketFields fields);
  void count_part(wire::PassagePart part);
  void settle_passages();
  void end_row(uint64_t clock, uint64_t instructions, const Context& context);

  std::shared_ptr<BlockTable> blocks_;
  size_t instructions_column_;
  std::vector<Share> shares_;
  std::vector<Known> passages_;

  // The counts of the current row.
  std::vector<uint32_t> counted_;          // The passages whose `times` is not 0.
  std::map<uint32_t, uint64_t> by_block_;  // Instructions not counted through `times`.
  std::optional<uint32_t> runtime_block_;  // The block of the runtime's latest RuntimeInstruction.
  uint64_t row_start_ = 0;
  std::vector<wire::PathInstruction> instructions_;
};

}  // namespace perfslice
