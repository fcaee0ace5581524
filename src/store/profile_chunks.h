// The chunks of profiles: `code` and `prof` for --profile, and `stks` for sampled call chains.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/profile.h"
#include "core/source.h"
#include "store/blocks.h"

namespace perfslice {

class ProfileEncoder {
 public:
  bool empty() const { return rows_ == 0; }
  bool full() const;

  void add(const Thread& thread, const RowProfile& profile);
  // The payloads of the `code` chunks that must come first.
  std::vector<std::string> take_code();
  // Returns the payload of the `prof` chunk, and starts the next.
  std::string take();

 private:
  // How many entries of each table have been written.
  struct Written {
    size_t texts = 0, functions = 0, instructions = 0, blocks = 0, contexts = 0, calls = 0;
  };

  std::shared_ptr<const ProfiledCode> code_;
  Written written_;
  size_t rows_ = 0;
  // The heads of the rows; then for each of the four lists, its numbers and its counts.
  std::array<std::string, 9> streams_;
  BlockWriter blocks_;
};

// Decodes the chunks of one run. Its functions throw Malformed.
class ProfileDecoder {
 public:
  void read_code(std::string_view payload, size_t columns);
  void replay(std::string_view payload, Sink& sink);

 private:
  std::shared_ptr<ProfiledCode> code_;
  std::array<BlockReader, 9> blocks_;
};

class ChainsEncoder {
 public:
  bool empty() const { return chains_.empty(); }
  bool full() const { return chains_.size() >= size_t{1} << 20; }

  void add(const Thread& thread, std::span<const uint64_t> chain);
  // Returns the chunk's payload, and starts the next.
  std::string take();

 private:
  std::string chains_;
  BlockWriter blocks_;
};

// Throws Malformed.
void replay_chains(std::string_view payload, Sink& sink);

}  // namespace perfslice
