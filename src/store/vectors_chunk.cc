#include "store/vectors_chunk.h"

#include <utility>

namespace perfslice {
namespace {

// A path is written only where it differs from that of the block before.
void put_new_blocks(std::string& out, std::span<const CodeBlock> blocks) {
  put_varint(out, blocks.size());
  const CodeBlock none;
  const CodeBlock* previous = &none;
  for (const CodeBlock& block : blocks) {
    const bool same_file = block.load_order == previous->load_order && block.path == previous->path;
    put_varint(out, same_file ? 0 : uint64_t{block.load_order} + 1);
    if (!same_file) put_text(out, block.path);
    put_difference(out, block.offset, previous->offset);
    previous = &block;
  }
}

std::vector<CodeBlock> read_new_blocks(ByteReader& from) {
  constexpr size_t kLongestPath = 4096;
  constexpr size_t kMostPathBytes = size_t{1} << 30;
  std::vector<CodeBlock> blocks;
  CodeBlock block;
  size_t path_bytes = 0;
  for (size_t left = from.varint(); left != 0; --left) {
    if (const uint64_t file = from.varint()) {
      block.load_order = static_cast<uint32_t>(file - 1);
      block.path = from.text();
      within(block.path.size(), kLongestPath, "the length of a path");
    }
    block.offset = from.difference(block.offset);
    within(path_bytes += block.path.size(), kMostPathBytes, "the length of all paths");
    blocks.push_back(block);
  }
  return blocks;
}

}  // namespace

void put_block_counts(std::string& out, std::span<const BlockCount> counts) {
  put_varint(out, counts.size());
  uint32_t next = 0;
  for (const BlockCount& count : counts) {
    put_varint(out, count.block - std::exchange(next, count.block + 1));
  }
  for (const BlockCount& count : counts) put_varint(out, count.instructions);
}

void read_block_counts(ByteReader& from, size_t blocks, std::vector<BlockCount>& counts) {
  counts.resize(within(from.varint(), blocks, "the length of a vector"));
  size_t next = 0;
  for (BlockCount& count : counts) {
    next += within(from.varint(), blocks, "the step to a block") + 1;
    count.block = within(next, blocks, "the number of a block") - 1;
  }
  for (BlockCount& count : counts) {
    count.instructions = from.varint();
    if (count.instructions == 0) throw Malformed("a vector has a block that did not run");
  }
}

void VectorsEncoder::add(const Thread& thread, const BlockVector& vector) {
  put_id(vectors_, thread.pid);
  put_id(vectors_, thread.tid);
  put_varint(vectors_, vector.clock);
  put_new_blocks(vectors_, vector.new_blocks);
  put_block_counts(vectors_, vector.counts);
}

std::string VectorsEncoder::take() {
  std::string payload;
  blocks_.put(payload, vectors_);
  vectors_.clear();
  return payload;
}

void VectorsDecoder::replay(std::string_view payload, Sink& sink) {
  ByteReader chunk(payload);
  for (ByteReader vectors = blocks_.read(chunk); !vectors.empty();) {
    const Thread thread = {vectors.id(), vectors.id()};
    const uint64_t clock = vectors.varint();
    const std::vector<CodeBlock> new_blocks = read_new_blocks(vectors);
    known_blocks_ = within(known_blocks_ + new_blocks.size(), UINT32_MAX, "the number of blocks");
    read_block_counts(vectors, known_blocks_, counts_);
    sink.blocks_counted(thread, {clock, new_blocks, counts_});
  }
}

}  // namespace perfslice
