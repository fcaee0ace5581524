#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/byte_source.h"
#include "core/code.h"
#include "core/source.h"
#include "store/header.h"

namespace perfslice {

// How much of a run to decode. Less detail is faster.
enum class Detail : uint8_t {
  kTotals,  // Only each thread's last counts and all its notes, in any number of snapshots.
  kRows,
  kAddresses,
  kProfiles,  // Addresses, and the profiles or call chains of the rows.
  kPaths,     // Rows and their basic-block vectors, or a trace.
};

// How far a file could be read.
struct Extent {
  enum class Kind : uint8_t { kWhole, kIncomplete, kUnreadable };

  Kind kind = Kind::kWhole;
  std::string problem;  // "'run.slices' is incomplete: ...".
  std::string remedy = "copy or record it again";
};

// A file of runs: a recording, or perf.data.
class Input {
 public:
  virtual ~Input() = default;

  virtual const Header& header() const = 0;

  // If the snapshots have timestamps, makes wall time the clock and returns true.
  virtual bool cut_by_time(uint64_t /*period_ns*/) { return false; }

  // Call only once. Sends `out` all the data that can be trusted, ends every run that it began, and
  // leaves Sink::end to the caller. `take_symbols`, which may be empty, gets the file's symbol
  // tables, each before the first mapping of its binary.
  virtual Extent replay(Sink& out, Detail detail,
                        const std::function<void(SymbolTable)>& take_symbols) = 0;
};

// Opens the files that `perf record --threads` wrote beside the main one; the caller keeps them.
using OpenParts = std::function<std::vector<ByteSource*>()>;

// Borrows `source`. For any other kind of file, throws an Error that says what the file is; `name`
// is for messages.
std::unique_ptr<Input> open_input(ByteSource& source, const std::string& name,
                                  const OpenParts& open_parts = {});

}  // namespace perfslice
