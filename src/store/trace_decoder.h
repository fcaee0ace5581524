#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>
#include <vector>

#include "core/source.h"
#include "store/blocks.h"
#include "store/trace_history.h"

namespace perfslice {

// Plays the TRAC chunks of one run.
class TraceDecoder {
 public:
  // Throws Malformed.
  void replay(std::string_view payload, Sink& sink);

 private:
  Passage read_passage(ByteReader& script, TracedThread& traced) const;
  TracePiece read_piece(ByteReader& script, ByteReader& places, ByteReader& values,
                        TracedThread& traced);

  std::map<int32_t, TracedThread> threads_;
  std::deque<Function> functions_;
  std::array<BlockReader, 3> blocks_;
  std::vector<uint32_t> passages_;
  std::vector<uint64_t> values_;
};

}  // namespace perfslice
