// What the two passes of --passes tell the tool, and what the native one is told; see
// docs/native-pass.md.
//
// A *site* is a branch that can be patched, and a *hit* is one time that a thread takes it. A
// *landmark* is a site's nth hit. A *life* is a thread's time in one program, up to an execve.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace perfslice::wire {

enum class Pass : uint8_t { kOnly, kFinding, kNative };

// The fields of a perf_event_attr, for an event of user code that `rdpmc` reads.
struct CounterRequest {
  uint32_t type;
  uint64_t config;
  uint64_t config1;
  uint64_t config2;

  bool operator==(const CounterRequest&) const = default;
};

inline constexpr size_t kMostCounters = 4;
inline constexpr size_t kMostPlannedSites = 4096;
inline constexpr size_t kMostPlanBytes = 32 << 20;

struct PassConfig {
  Pass pass;
  uint32_t spacing;  // The instructions wanted between two landmarks.
  // It makes the random bytes of both passes secret. All zeros under --reproducible.
  std::array<uint64_t, 2> random_key;
  uint64_t plan_bytes;  // Of the NativePlan, which follows the last channel in the file.
  uint32_t counter_count;
  std::array<CounterRequest, kMostCounters> counters;
};

// Why a program that the finding pass has seen would go wrong in a native one.
enum class Unfit : uint8_t {
  kNo,
  kUsesGs,        // The runtime needs GS, which only translated code can be made to share.
  kCountsItself,  // With libperfslice, which needs the translator for that.
};

struct PassState {
  std::atomic<Unfit> unfit;
  std::atomic<bool> counters_failed;
  // By site of the plan: some of its hits went uncounted.
  std::array<std::atomic<bool>, kMostPlannedSites> withdrawn;
};

struct Site {
  uint64_t key;          // A hash of the file's path, above the 32-bit offset of the displacement.
  int32_t displacement;  // These two confirm that the file is still the same.
  uint32_t opcode;
};

// A site's number may also stand for a system call, which is a landmark that needs no patch.
inline constexpr uint32_t kSystemCallSite = 1U << 31;
inline constexpr uint32_t kNoSite = ~0U;

// Set in the hash of a system call's outcome if that covers data that it read.
inline constexpr uint64_t kOutcomeOfData = 1;

// How far a thread has got in the finding pass. All four go on across an execve.
struct Moment {
  uint64_t progress;      // Instructions, whether or not they are counted.
  uint64_t instructions;  // Those that are counted, and their cycles.
  uint64_t cycles;
  uint64_t outside_cycles;  // Outside --region.
};

enum HitFlag : uint32_t {
  kCheckpoint = 1,  // The counts of hits that were sent before it are all up to date.
  kAtEdge = 2,      // It is next to the end of a `call:` row or of a region.
  kTrapped = 4,     // The thread got to the runtime by a signal, whose cost is only roughly known.
  kPreempted = 8,
};

struct FoundHit {
  uint32_t site;  // Numbered from 0 in each life, by the order of the kSite packets.
  uint32_t flags;
  uint64_t ordinal;  // From 1. Not set for a system call.
  Moment moment;
};

// The native pass's cumulative readings.
enum Reading : uint8_t { kCyclesReading, kTicksReading, kFirstCounterReading };
using Readings = std::array<uint64_t, kFirstCounterReading + kMostCounters>;

struct TimedHit {
  uint32_t site;  // Its index in the plan, or kNoSite for a signal.
  uint32_t flags;
  uint64_t ordinal;
  Readings readings;  // From 0 in each life.
};

struct HitCount {
  uint32_t site;
  uint32_t is_final;  // Only the total is known of this site, and not its count at checkpoints.
  uint64_t hits;
};

// The sites to patch, and the landmarks at which each life reads the clock. The four arrays follow
// this header.
struct NativePlan {
  struct Life {
    uint64_t lineage;
    uint32_t first_watch;
    uint32_t watch_count;
  };
  struct Watch {
    uint32_t site;
    uint32_t first_due;
    uint64_t due_count;
  };
  // An ordinal times two, plus 1 for a checkpoint.
  using Due = uint64_t;

  uint64_t site_count;  // Sorted by key.
  uint64_t life_count;  // Sorted by lineage.
  uint64_t watch_count;
  uint64_t due_count;

  std::span<const Site> sites() const { return {after<Site>(this + 1), site_count}; }
  std::span<const Life> lives() const { return {after<Life>(end_of(sites())), life_count}; }
  std::span<const Watch> watches() const { return {after<Watch>(end_of(lives())), watch_count}; }
  std::span<const Due> dues() const { return {after<Due>(end_of(watches())), due_count}; }

 private:
  template <typename T>
  static const T* after(const void* end) {
    return static_cast<const T*>(end);
  }
  template <typename T>
  static const T* end_of(std::span<const T> part) {
    return part.data() + part.size();
  }
};

}  // namespace perfslice::wire
