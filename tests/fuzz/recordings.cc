// Blind changes would never get past the checksums and the compression, so most are made within.
#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "fuzz/read_all.h"
#include "store/blocks.h"
#include "store/chunk.h"
#include "support/memory_source.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace perfslice::test {
namespace {

using Chunks = std::vector<std::pair<std::string, std::string>>;

std::string mutated(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 32);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

Chunks chunks_of(std::string_view file) {
  MemorySource memory(file);
  BufferedSource source(memory);
  source.take(file_signature().size());
  Chunks chunks;
  while (const std::optional<Chunk> chunk = read_chunk(source, chunks.size())) {
    chunks.emplace_back(chunk->type, chunk->payload);
  }
  return chunks;
}

// Moves `rest` to the start of one of the payload's blocks. Returns false if its type has none.
bool find_block(std::string_view type, ByteReader& rest, std::minstd_rand& random) {
  using namespace chunk_type;
  if (type == kSymbols) {
    rest.text();
    rest.text();
    return true;
  }
  if (type == kRows) rest.varint();
  for (uint64_t columns = type == kCode ? rest.varint() : 0; columns != 0; --columns) rest.varint();
  const std::map<std::string_view, size_t> blocks = {{kRows, 4},    {kTrace, 3}, {kMarks, 1},
                                                     {kVectors, 1}, {kCode, 6},  {kProfiles, 9},
                                                     {kChains, 1}};
  if (!blocks.contains(type)) return false;
  for (size_t skipped = random() % blocks.at(type); skipped != 0; --skipped) {
    rest.varint();
    rest.text();
  }
  return true;
}

std::string with_mutated_block(std::string_view type, std::string_view payload,
                               std::minstd_rand& random) {
  static BlockReader reader;
  static BlockWriter writer;
  ByteReader rest(payload);
  if (!find_block(type, rest, random)) return mutated(std::string(payload));
  std::string result(payload.substr(0, payload.size() - rest.size()));
  writer.put(result, mutated(std::string(reader.read(rest).rest())));
  return result += rest.rest();
}

std::string with_mutated_chunk(std::string_view file, std::minstd_rand& random) {
  Chunks chunks = chunks_of(file);
  if (chunks.empty()) throw Malformed("no chunk");
  auto& [type, payload] = chunks[random() % chunks.size()];
  if (random() % 16 == 0) {
    std::pair other = chunks[random() % chunks.size()];
    std::tie(type, payload) = std::move(other);
  } else if (random() % 8 != 0) {
    payload = with_mutated_block(type, payload, random);
  } else {
    payload = mutated(payload);
  }
  std::string result = file_signature();
  for (size_t index = 0; index < chunks.size(); ++index) {
    result += framed(chunks[index].first, chunks[index].second, index);
  }
  return result;
}

}  // namespace
}  // namespace perfslice::test

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace perfslice::test;
  std::minstd_rand random(seed);
  try {
    if (random() % 8 != 0) {
      return with_mutated_chunk(text_of(data, size), random)
          .copy(reinterpret_cast<char*>(data), most);
    }
  } catch (const perfslice::Malformed&) {
    // It is broken already, so any change will do.
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  perfslice::test::read_all(perfslice::test::text_of(data, size));
  return 0;
}
