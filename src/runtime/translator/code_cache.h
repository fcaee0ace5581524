#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/arena.h"
#include "runtime/support/word_map.h"
#include "runtime/translator/assembly.h"
#include "runtime/translator/code_space.h"
#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

// A direct jump or call out of a fragment.
struct Branch {
  Displacement displacement;
  uint64_t target;
  EntryKind entry;
  DeferredCounts deferred;
  bool needs_target_check = false;  // See Link.
  bool to_probe = false;
};

// The fragments of a process, shared by its threads, and the links between them. A dropped fragment
// can no longer be entered, but its code stays until the next flush, so a thread that is in it just
// runs on to one of its exits.
//
// Everything needs the runtime lock, except what a running thread may ask: find() and holding().
class CodeCache {
 public:
  // Upper bounds for one fragment, with every event counted and every optimisation off.
  static constexpr size_t kMaxCodeBytes = 64 << 10;
  static constexpr size_t kMaxRecordBytes = 64 << 10;

  constexpr CodeCache() = default;
  void lay_out(Range code, uint64_t tables, Range records, const wire::Config& config,
               const CountingPlan& plan);

  const CodeSpace& space() const { return space_; }
  Arena& records() { return records_; }

  Fragment* find(uint64_t pc, EntryKind entry) const;
  void prefetch(uint64_t pc) const { by_pc_.prefetch(pc << kEntryBits); }
  // The fragment, dropped or not, that has this address of translated code.
  const Fragment* holding(const uint8_t* host_pc) const;

  // Whether one more fragment fits.
  bool has_room() const;
  // Adds the fragment that `code` has emitted. Each branch is linked, or else gets an exit stub.
  void add(Fragment& fragment, const Assembly& code, std::span<const Branch> branches);
  // Links a branch that exited to the runtime, so that it goes straight to the fragment from now
  // on. An indirect entry goes into its lookup table instead, and has no `displacement`.
  void connect(Fragment& fragment, Displacement displacement, DeferredCounts deferred,
               bool needs_target_check);

  // Drops the fragments of this source. Returns false if there was no room for their exit stubs,
  // and a flush must finish the job.
  bool drop(Range source);

  // Drops all fragments and frees their memory. No thread may be running.
  void flush();
  // See CodeSpace. The cache must be empty.
  void pair_calls() { space_.pair_calls(); }
  uint32_t generation() const { return generation_; }

 private:
  void aim_at_exit_stub(const Branch& branch);
  void add_to_chain(const Fragment& fragment) const;
  void remove_from_chain(const Fragment& fragment) const;
  bool retire(Fragment& fragment);

  CodeSpace space_;
  Arena records_;
  const CountingPlan* plan_ = nullptr;
  bool links_ = false;
  uint32_t generation_ = 0;
  WordMap<Fragment*, kEntryBits> by_pc_;
  WordMap<Fragment*> by_page_;     // Under the page where they start.
  std::span<Fragment*> in_order_;  // By host address.
  std::atomic<size_t> count_ = 0;
};

}  // namespace perfslice::runtime
