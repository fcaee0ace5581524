#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"
#include "runtime/translator/assembly.h"
#include "runtime/translator/code_cache.h"
#include "runtime/translator/field_log.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// XXH64.
uint64_t hash_of(const void* bytes, size_t size, uint64_t seed);

// A direct branch out of a saved fragment, and later out of a restored one.
struct SavedBranch {
  uint32_t field;  // From the start of the fragment's hot code, and then of the code cache.
  int32_t target;  // From the start of the file's code.
  DeferredCounts deferred;
  EntryKind entry;
  bool needs_target_check;
};

// A fragment that has just been emitted, and that nothing has been linked to or from.
struct FreshFragment {
  const Fragment& fragment;
  const Assembly& code;
  const Scan& scan;
  std::span<const Branch> branches;
  std::span<const FieldLog::Entry> fields;
};

// A first-tier fragment in a form that holds no address, so that another process can use it. Its
// tables and its code follow it in memory.
class SavedFragment {
 public:
  static constexpr size_t kMostBytes = 16 << 10;

  // `file` is where the code of the fragment's file is mapped. Returns false if the fragment cannot
  // be saved. Up to kMostBytes are written.
  bool fill(const FreshFragment& fresh, Range file);

  size_t size() const { return size_; }
  uint64_t pc(Range file) const { return file.begin + offset_; }
  // Whether the program's memory holds the very bytes that were translated.
  bool matches(Range file) const;
  // Adds the fragment to the cache, unless it has one as good or the code would be out of reach. It
  // is used up. The branches that are left to link are written at `branches`, which advances.
  bool restore(Range file, CodeCache& cache, SavedBranch*& branches);

 private:
  struct Parts;
  Parts parts();

  uint64_t source_hash_;
  uint64_t phases_;  // Bit n: the hot code may start n bytes into a cache line.
  uint32_t offset_;
  uint16_t size_;
  uint16_t source_size_;
  uint16_t hot_size_;
  uint16_t cold_size_;
  uint16_t hot_fixups_;
  uint16_t cold_fixups_;
  uint8_t body_;  // From the start of the hot code.
  uint8_t prologue_size_;
  uint8_t cold_phase_;
  uint8_t instruction_count_;
  uint8_t landing_count_;
  uint8_t branch_count_;
  DeferredCounts deferred_;
  EntryKind entry_;
  Stage stage_;
  bool pushes_flags_;
  bool pops_flags_;
  bool checks_first_;
};

}  // namespace perfslice::runtime
