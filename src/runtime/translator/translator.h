#pragma once

#include <cstdint>

#include "runtime/support/own_memory.h"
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

// Turns the program's code into fragments, and drops them when that code changes. Hold the runtime
// lock, except where a member's own header says otherwise.
class Translator {
 public:
  // Brings every thread out of translated code, runs `action`, and lets them go on.
  using Pause = void (*)(void (*action)());

  constexpr Translator() = default;

  // Reserves all the memory that it will ever use, so that the program's own mappings land in the
  // same places whatever is counted. It takes a small part of `memory_limit`. `program_begin` is 0
  // for a PIE. Returns false if the kernel refuses.
  bool start(const wire::Config& config, Pause pause, uint64_t program_begin,
             uint64_t memory_limit);
  // Gives back all the memory that it can do without. Returns false if it has done so before.
  bool shrink();
  // No thread may come back to translated code.
  void unmap();

  // May be asked without the runtime lock.
  bool holds(uint64_t address) const {
    return parts_[kCode].range.contains(address) || parts_[kRecords].range.contains(address);
  }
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
  // The same for all pages. Returns whether there were any.
  bool release_all(CodeMemory::Writer writer);
  // A thread has spent some time at `pc`, in code that verifies itself.
  void warm(uint64_t pc);

 private:
  // In the order of their addresses. The program and its libraries will be mapped just below the
  // code, in reach.
  enum Part : uint8_t { kCode, kRecords, kPassages, kRegions, kShapes, kSlack, kTables, kParts };

  bool reserve(uint64_t program_begin, uint64_t memory_limit);
  uint64_t record_bytes(uint64_t code_bytes) const {
    return page_end(plan_.traces ? code_bytes : code_bytes / 2);
  }
  void lay_out_cache();
  bool program_is_large() const;
  FetchFault read(uint64_t pc, Entry entry);
  Fragment& build(const Arrival& arrival);

  uint32_t optimisations_ = 0;
  bool pairing_put_off_ = false;
  uint32_t translations_ = 0;
  Pause pause_ = nullptr;
  bool shrunk_ = false;
  std::array<OwnRange, kParts> parts_ = {};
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
