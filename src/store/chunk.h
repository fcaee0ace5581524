#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/buffered_source.h"

// The framing of a recording. docs/format.md is its specification.
namespace perfslice {

inline constexpr std::string_view kRecordingMagic = "\x89slices\n";
inline constexpr uint32_t kFormatVersion = 1;
inline constexpr size_t kLargestChunk = size_t{32} << 20;

namespace chunk_type {
inline constexpr std::string_view kHeader = "HEAD";
inline constexpr std::string_view kRunBegan = "BEGN";
inline constexpr std::string_view kRows = "ROWS";
inline constexpr std::string_view kRunEnded = "EXIT";
inline constexpr std::string_view kDone = "DONE";
inline constexpr std::string_view kTrace = "TRAC";
inline constexpr std::string_view kVectors = "bbvs";
inline constexpr std::string_view kSymbols = "syms";
inline constexpr std::string_view kCode = "code";
inline constexpr std::string_view kProfiles = "prof";
inline constexpr std::string_view kChains = "stks";
inline constexpr std::string_view kMarks = "mrks";
}  // namespace chunk_type

struct Chunk {
  std::string type;
  std::string_view payload;

  // A reader that does not know an optional chunk skips it.
  bool is_optional() const { return type[0] >= 'a' && type[0] <= 'z'; }
};

// The magic and the version.
std::string file_signature();

// A chunk with its frame. `index` is the number of chunks before it in the file.
std::string framed(std::string_view type, std::string_view payload, uint64_t index);

// Returns nullopt if the file ends before the chunk does. Throws Malformed if the chunk is damaged
// or out of sequence.
std::optional<Chunk> read_chunk(BufferedSource& source, uint64_t index);

}  // namespace perfslice
