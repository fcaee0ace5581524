#pragma once

#include <array>
#include <cstdint>

#include "runtime/support/arena.h"
#include "runtime/support/own_memory.h"
#include "runtime/translator/counting_plan.h"
#include "wire/session.h"

namespace perfslice::runtime {

// The address space that the translator uses. All of it is reserved at the start, so that the
// program's own mappings land in the same places whatever is counted.
class ReservedMemory {
 public:
  // In the order of their addresses. The program and its libraries will be mapped just below kCode,
  // within reach of its rip-relative operands.
  enum Purpose : uint8_t {
    kHighStubs,  // This, kNativePlan and kLowStubs are for --passes.
    kCode,
    kRecords,     // Fragments, links and the other bookkeeping of the code cache.
    kPassages,    // PassageTable.
    kAreas,       // CodeMemory.
    kForms,       // Decoder.
    kUnsaved,     // DiskCache. It is reserved with --no-cache too, so that no address changes.
    kWindowCode,  // These two are kCode and kRecords for kWindowVariant.
    kWindowRecords,
    kNativePlan,
    kSlack,         // Left over from aligning the rest.
    kLookupTables,  // For indirect branches. They lie apart, in the low 2 GiB.
    kLowStubs,
    kPurposes,
  };

  constexpr ReservedMemory() = default;

  // Takes a small part of `memory_limit`. `program_begin` is 0 for a PIE. Returns false if the
  // kernel refuses.
  bool reserve(const wire::Config& config, const CountingPlan& plan, uint64_t program_begin,
               uint64_t memory_limit);
  Range operator[](Purpose purpose) const { return ranges_[purpose].range; }

  // Unmaps the slack, kUnsaved, and nearly all that the arenas in kAreas and kForms have yet to
  // use.
  void shrink_arenas(Arena& areas, Arena& forms);
  // Leaves the smallest code cache. It must be empty, and be laid out again afterwards.
  void shrink_cache(const CountingPlan& plan);
  void unmap();

 private:
  std::array<OwnRange, kPurposes> ranges_ = {};
};

}  // namespace perfslice::runtime
