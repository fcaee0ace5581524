#pragma once

#include "core/source.h"
#include "symbols/binary.h"
#include "symbols/symbolizer.h"

namespace perfslice {

// Gives each mapping of a live run the identity of its file, and tells a Symbolizer of it.
class CodeNamer final : public Sink {
 public:
  CodeNamer(Sink* next, bool with_sources)
      : Sink(next),
        symbolizer_({.sources = with_sources,
                     .earliest = time(nullptr) - kSlackSeconds,
                     .live = with_sources}) {}

  Symbolizer& symbolizer() { return symbolizer_; }

  void code_mapped(const CodeMapping& mapping) override {
    CodeMapping identified = mapping;
    if (identified.identity.empty()) identified.identity = identities_.of(mapping.path);
    symbolizer_.code_mapped(identified);
    Sink::code_mapped(identified);
  }

 private:
  static constexpr time_t kSlackSeconds = 2;  // File times are coarse.

  Identities identities_;
  Symbolizer symbolizer_;
};

}  // namespace perfslice
