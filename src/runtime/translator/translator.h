#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/translator/code_cache.h"
#include "runtime/translator/code_memory.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/critical_sections.h"
#include "runtime/translator/decoder.h"
#include "runtime/translator/disk_cache.h"
#include "runtime/translator/probes.h"
#include "runtime/translator/reserved_memory.h"
#include "runtime/translator/scan.h"
#include "runtime/translator/tracing.h"
#include "wire/session.h"

namespace perfslice::runtime {

// The branch that has exited to the runtime for a fragment, so that it can be linked.
struct IncomingBranch {
  EntryKind entry = EntryKind::kJump;
  Displacement displacement{nullptr};
  DeferredCounts deferred = {};
  uint32_t generation = 0;
  bool linkable = false;
  bool needs_target_check = false;  // See Link.
};

// Turns the program's code into fragments, and drops them when that code changes. Hold the runtime
// lock, except where a member's own header says otherwise.
class Translator {
 public:
  // Brings every thread out of translated code, runs `action`, and lets them go on.
  using Pause = void (*)(void (*action)());

  constexpr Translator() = default;

  // The last two are as for ReservedMemory::reserve(). Returns false if the kernel refuses.
  bool start(const wire::Config& config, Pause pause, uint64_t program_begin,
             uint64_t memory_limit);
  // `build` identifies this runtime.
  void use_disk_cache(wire::DiskCacheState& shared, std::span<const uint8_t> build,
                      std::string_view program_name);
  // Gives back all the memory that it can do without. Returns false if it has done so before.
  bool shrink();
  // No thread may come back to translated code.
  void unmap() { reserved_.unmap(); }

  // May be asked without the runtime lock.
  bool holds(uint64_t address) const {
    return reserved_[ReservedMemory::kCode].contains(address) ||
           reserved_[ReservedMemory::kRecords].contains(address) ||
           reserved_[ReservedMemory::kWindowCode].contains(address);
  }
  Range room_for_plan() const { return reserved_[ReservedMemory::kNativePlan]; }
  uint32_t fragments_built() const { return fragments_built_.load(std::memory_order_relaxed); }
  uint32_t clusters_built() const { return clusters_built_.load(std::memory_order_relaxed); }
  void count_cluster() { clusters_built_.store(clusters_built() + 1, std::memory_order_relaxed); }
  const wire::Config& config() const { return *config_; }
  const CountingPlans& plans() const { return plans_; }
  const CountingPlan& plan(Variant variant = kMainVariant) const { return plans_[variant]; }
  uint32_t optimisations() const { return optimisations_[kMainVariant]; }
  CodeCache& cache(Variant variant = kMainVariant) { return caches_[variant]; }
  Decoder& decoder() { return decoder_; }
  DiskCache& disk() { return disk_; }
  CodeMemory& memory() { return memory_; }
  Probes& probes() { return probes_; }
  CriticalSections& sections() { return sections_; }

  // For when the DiskCache awaits a load at `pc`. That needs a thread that is `alone`.
  void load_saved(uint64_t pc, bool alone);
  // Afterwards the cache has a fragment for `pc`, unless a fault is returned.
  FetchFault translate(uint64_t pc, const IncomingBranch& incoming, Variant variant);

  // Adds an entry of that kind to a cluster. The cache must have room.
  Fragment& add_entry(Cluster& cluster, EntryKind entry, DeferredCounts deferred);

  // From now on translated code serves these needs too. It may flush the cache.
  void widen(const Needs& more);
  // Drops the translations of this memory.
  void forget(Range source);
  // Has the page that holds `pc` translated again, with counters for the Profile. It may flush the
  // cache.
  void start_profiling(uint64_t pc);
  // Drops them all, and frees their memory.
  void flush();
  // Lifts our write protection from any of these pages that have it.
  void release(Range pages, CodeMemory::WrittenBy written_by);
  // The same for all pages. Returns whether there were any.
  bool release_all(CodeMemory::WrittenBy written_by);
  // A thread has spent some time at `pc`, in self-verifying code, whose page may now be watched
  // instead.
  void note_hot(uint64_t pc);

 private:
  std::span<CodeCache> caches() { return std::span(caches_).first(config_->is_sampled() ? 2 : 1); }
  void lay_out_caches();
  bool program_is_large() const;
  void pair_if_due();
  void note_flavour();
  FetchFault read(uint64_t pc, EntryKind entry, Variant variant);
  Fragment& build(const IncomingBranch& incoming, Variant variant);

  std::array<uint32_t, kVariants> optimisations_ = {};
  bool pairing_put_off_ = false;
  std::atomic<uint32_t> fragments_built_ = 0;
  std::atomic<uint32_t> clusters_built_ = 0;
  Pause pause_ = nullptr;
  bool shrunk_ = false;
  ReservedMemory reserved_;
  const wire::Config* config_ = nullptr;
  Needs needs_;
  CountingPlans plans_;
  Probes probes_;
  Decoder decoder_;
  Scan scan_;
  TraceEmitter trace_;
  CodeMemory memory_;
  CriticalSections sections_;
  std::array<CodeCache, kVariants> caches_;
  uint64_t build_hash_ = 0;
  DiskCache disk_;
};

extern constinit Translator translator;

}  // namespace perfslice::runtime
