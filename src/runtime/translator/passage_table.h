#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"
#include "runtime/translator/fragment.h"
#include "wire/landmarks.h"
#include "wire/path.h"
#include "wire/session.h"

namespace perfslice::runtime {

// A passage (wire/path.h) of some fragment. Those with the same start share their tables, which lie
// among the code cache's records.
struct PassageRecord {
  uint64_t pc;
  const wire::PathInstruction* first;
  const wire::PathAccess* accesses;
  union {
    const uint8_t* code;     // For a trace or a profile.
    const wire::Site* site;  // For landmarks: that of its last instruction, or null.
  };
  uint8_t size;
  bool taken;

  std::span<const wire::PathInstruction> instructions() const { return {first, size}; }
};

// The passages of all fragments in the cache. Running threads may read it; adding takes the runtime
// lock.
class PassageTable {
 public:
  // A passage's *label*, which translated code writes to the trace, is its id times this. That
  // makes it an offset into the PathWriter's table.
  static constexpr uint32_t kLabelStep = 16;

  static size_t capacity(const wire::Config& config) { return config.cache_bytes / 128; }
  static uint64_t bytes_needed(const wire::Config& config) {
    return page_end(capacity(config) * sizeof(PassageRecord));
  }

  constexpr PassageTable() = default;
  void keep_in(uint64_t address, const wire::Config& config) {
    all_ = {pointer_to<PassageRecord>(address), capacity(config)};
  }

  // Whether the passages of one more fragment fit.
  bool has_room() const {
    return all_.empty() || size_ + 2 * kMaxFragmentInstructions < all_.size();
  }
  uint32_t next_id() const { return size_; }
  void add(const PassageRecord& passage) { all_[size_++] = passage; }
  const PassageRecord& of(uint32_t label) const { return all_[label / kLabelStep]; }

  void clear() {
    size_ = 0;
    ++generation_;
  }
  uint32_t generation() const { return generation_; }

  void note_use_of_gs() { uses_gs_ = true; }
  bool uses_gs() const { return uses_gs_; }  // Whether any passage ever did.

 private:
  std::span<PassageRecord> all_;
  uint32_t size_ = 0;
  uint32_t generation_ = 1;
  bool uses_gs_ = false;
};

inline constinit PassageTable passage_table;

}  // namespace perfslice::runtime
