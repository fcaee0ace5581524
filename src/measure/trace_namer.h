#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/range_map.h"
#include "core/source.h"
#include "core/trace.h"
#include "symbols/binary.h"
#include "symbols/symbolizer.h"

namespace perfslice {

// Passes a live trace on, with the functions of its passages, which it looks up while the binaries
// are still there.
class TraceNamer final : public Sink {
 public:
  explicit TraceNamer(Sink& next) : Sink(&next) {}

  void code_mapped(const CodeMapping& mapping) override;
  void passage_described(const Thread& thread, const Passage& passage) override;

 private:
  Identities identities_;
  Symbolizer symbolizer_{{}};
  std::map<int32_t, RangeMap<std::optional<uint64_t>>> biases_;  // An address less its offset.
  Passage named_;
};

}  // namespace perfslice
