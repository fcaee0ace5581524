#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/support/arena.h"
#include "runtime/support/word_map.h"
#include "runtime/translator/assembly.h"
#include "runtime/translator/cluster.h"
#include "runtime/translator/code_space.h"
#include "runtime/translator/fragment.h"
#include "runtime/translator/profile.h"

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
// runs on to one of its exits. A thread in a dropped cluster must be brought out.
//
// Everything needs the runtime lock, except what a running thread may ask: find() and holding().
class CodeCache {
 public:
  // Upper bounds for one fragment, with every event counted and every optimisation off.
  static constexpr size_t kMaxCodeBytes = 64 << 10;
  static constexpr size_t kMaxRecordBytes = 64 << 10;
  // At least so much of each arena is on small pages, as clearing a huge one can take a
  // millisecond.
  static constexpr size_t kOnSmallPages = 1 << 20;

  constexpr CodeCache() = default;
  void lay_out(Range code, uint64_t tables, Range records, const wire::Config& config,
               const CountingPlan& plan);

  const CodeSpace& space() const { return space_; }
  Arena& records() { return records_; }
  Profile& profile() { return profile_; }

  Fragment* find(uint64_t pc, EntryKind entry) const;
  // Calls `visit` with the fragment of each kind of entry at `pc`, other than a single step.
  template <typename Visit>
  void for_each_fragment_at(uint64_t pc, Visit visit) const {
    for (uint8_t entry = 0; entry < static_cast<uint8_t>(EntryKind::kSingleStep); ++entry) {
      if (Fragment* fragment = find(pc, static_cast<EntryKind>(entry))) visit(*fragment);
    }
  }
  Cluster* cluster_at(uint64_t pc) const;  // The one whose root is there, or null.
  void prefetch(uint64_t pc) const { by_pc_.prefetch(pc << kEntryBits); }
  // The fragment, dropped or not, that has this address of translated code.
  const Fragment* holding(const uint8_t* host_pc) const;
  // For ExitRecord::fragment.
  uint32_t number_of(const Fragment& fragment) const {
    return address_of(&fragment) - records_.range().begin;
  }
  Fragment& fragment_at(uint32_t number) const {
    return *pointer_to<Fragment>(records_.range().begin + number);
  }

  // Whether one more fragment fits, and a cluster that takes so many bytes.
  bool has_room(size_t hottest = 0, size_t hot = 0, size_t cold = 0, size_t records = 0) const;
  // Adds the fragment that `code` has emitted. Each branch is linked, or else gets an exit stub.
  // It supersedes any fragment with the same pc and entry, which must have the same `deferred`.
  void add(Fragment& fragment, const Assembly& code, std::span<const Branch> branches);
  // Whether so many fragments, with so much code and so many branches, leave a quarter free.
  bool has_room_for_many(size_t fragments, size_t bytes, size_t branches) const;
  // Saves time if about so many fragments are added next.
  void expect(size_t fragments);
  // Adds a fragment whose code ends there. No thread may run before link() has had its branches.
  void add_unlinked(Fragment& fragment, const uint8_t* hot_end, const uint8_t* cold_end);
  void link(const Branch& branch, Fragment* target);  // Without a target, it gets an exit stub.
  // The records that so many calls of add_source() may take.
  size_t room_for_sources(size_t count) const {
    return count * sizeof(ClusterSource) + clusters_by_page_.room_needed(count);
  }
  // Notes that a cluster is made from this code, which must lie within one page.
  void add_source(Cluster& cluster, Range source);
  // Links a branch that exited to the runtime, so that it goes straight to the fragment from now
  // on. An indirect entry goes into its lookup table instead, and has no `displacement`.
  void connect(Fragment& fragment, Displacement displacement, DeferredCounts deferred,
               bool needs_target_check);

  // Drops the fragments of this source. Returns false if there was no room for their exit stubs,
  // and a flush must finish the job.
  bool drop(Range source);
  // The same, for the fragments that start in this page and are not profiled.
  bool drop_unprofiled(uint64_t page);
  // Whether drop() has dropped a cluster since this was last asked.
  bool take_dropped_cluster() { return std::exchange(dropped_cluster_, false); }

  // Drops all fragments and frees their memory. No thread may be running.
  void flush();
  // See CodeSpace. The cache must be empty.
  void pair_calls() { space_.pair_calls(); }
  size_t fragment_count() const { return fragments_.count; }  // Needs no lock.
  // Changes with each flush. No two caches have the same, and none has 0.
  uint32_t generation() const { return generation_; }

 private:
  // The fragments of one arena, by host address.
  struct HostOrder {
    std::span<Fragment*> all;
    std::atomic<size_t> count = 0;

    bool has_room() const { return count + (1 << kEntryBits) < all.size(); }
    void add(Fragment& fragment);
    const Fragment* holding(const uint8_t* host_pc) const;
  };

  struct ClusterSource {
    Range range;
    Cluster* cluster;
    ClusterSource* next;
  };

  void take_code(Fragment& fragment, const uint8_t* hot_end, const uint8_t* cold_end);
  void publish(Fragment& fragment);
  void supersede(Fragment& old, Fragment& fragment) const;
  template <typename Predicate>
  bool drop_fragments(uint64_t page, Predicate goes);
  bool retire(Cluster& cluster);
  void aim_at_exit_stub(const Branch& branch);
  void add_to_chain(const Fragment& fragment) const;
  bool remove_from_chain(const Fragment& fragment) const;  // Returns whether it was there.
  bool retire(Fragment& fragment);

  CodeSpace space_;
  Arena records_;
  Profile profile_{records_};
  const CountingPlan* plan_ = nullptr;
  bool links_ = false;
  uint32_t generation_ = 0;
  WordMap<Fragment*, kEntryBits> by_pc_;
  WordMap<Fragment*> by_page_;  // Under the page where they start.
  WordMap<ClusterSource*> clusters_by_page_;
  bool dropped_cluster_ = false;
  HostOrder fragments_;  // Those in CodeSpace::hot.
  HostOrder clusters_;
};

}  // namespace perfslice::runtime
