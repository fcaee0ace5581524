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

// Forwards a live trace, adding the functions of each passage. It looks them up now, while the
// binaries still exist.
class TraceNamer final : public Sink {
 public:
  explicit TraceNamer(Sink& next) : Sink(&next) {}

  void code_mapped(const CodeMapping& mapping) override;
  void passage_described(const Thread& thread, const Passage& passage) override;

 private:
  Identities identities_;
  Symbolizer symbolizer_{{}};
  std::map<int32_t, RangeMap<std::optional<uint64_t>>> biases_;  // Address minus file offset.
  Passage named_;
};

}  // namespace perfslice
