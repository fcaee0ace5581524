#pragma once

#include <cstdint>

#include "runtime/translator/code_cache.h"
#include "runtime/translator/code_memory.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/critical_sections.h"
#include "runtime/translator/decoder.h"
#include "runtime/translator/probes.h"
#include "runtime/translator/scan.h"
#include "runtime/translator/tracing.h"
#include "wire/session.h"

namespace perfslice::runtime {

// Turns the program's code into fragments, and drops them when that code changes. Hold the engine
// lock, except where a member's own header says otherwise.
class Translator {
 public:
  // Brings every thread out of translated code, runs `action`, and lets them go on.
  using Pause = void (*)(void (*action)());

  constexpr Translator() = default;

  // Reserves all the memory that it will ever use, so that the program's own mappings land in the
  // same places whatever is counted. `program_begin` is 0 for a PIE. Returns false if the kernel
  // refuses.
  bool start(const wire::Config& config, Pause pause, uint64_t program_begin);
  bool owns(Range memory) const { return memory.overlaps(reserved_) || memory.overlaps(tables_); }

  const CountingPlan& plan() const { return plan_; }
  const CodeCache& cache() const { return cache_; }
  CodeMemory& memory() { return memory_; }
  Probes& probes() { return probes_; }
  CriticalSections& sections() { return sections_; }

  // The branch that wants a fragment, so that it can be linked.
  struct Arrival {
    Entry entry = Entry::kJump;
    Displacement displacement{nullptr};
    Owed owed = {};
    uint32_t generation = 0;
    bool linkable = false;
    bool relies = false;  // As a Link does.
  };
  // Afterwards the cache has a fragment for `pc`, unless a fault is returned.
  FetchFault translate(uint64_t pc, const Arrival& arrival);

  // From now on, code serves these needs too.
  void widen(const Needs& more);
  // Drops the translations of this memory.
  void forget(Range source);
  // Drops them all, and frees their memory.
  void flush();
  // Lifts our write protection from any of these pages that have it.
  void release(Range pages, CodeMemory::Writer writer);
  // A thread has spent some time at `pc`, in code that verifies itself.
  void warm(uint64_t pc);

 private:
  bool program_is_large() const;
  FetchFault read(uint64_t pc, Entry entry);
  Fragment& build(const Arrival& arrival);

  uint32_t optimisations_ = 0;
  bool pairing_put_off_ = false;
  uint32_t translations_ = 0;
  Pause pause_ = nullptr;
  Range reserved_;
  Range tables_;
  const wire::Config* config_ = nullptr;
  Needs needs_;
  CountingPlan plan_;
  Probes probes_;
  Decoder decoder_;
  Scan scan_;
  TraceEmitter trace_;
  CodeMemory memory_;
  CriticalSections sections_;
  CodeCache cache_;
};

extern constinit Translator translator;

}  // namespace perfslice::runtime
