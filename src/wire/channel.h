#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "wire/events.h"
#include "wire/fetch_queue.h"
#include "wire/landmarks.h"

namespace perfslice::wire {

// A row is a word of these flags with an address above them, then the cumulative count of each
// event of Config::events, in the order of the enum.
inline constexpr uint64_t kRowLate = 1;
inline constexpr uint64_t kRowEstimated = 2;
// In place of counts it has one word of a MappingHeader and its path.
inline constexpr uint64_t kRowOfMapping = 4;
inline constexpr uint64_t kRowOfMarkWord = 8;  // The same, of a MarkHeader and its name.
inline constexpr uint64_t kRowOfMark = 16;     // The counts at the mark whose words came before.
// It starts a packet (path.h): its kind and size lie above the flags, and its bytes follow. It
// takes up whole rows, and never wraps around the ring.
inline constexpr uint64_t kRowOfPacket = 32;
inline constexpr int kRowFlagBits = 8;
inline constexpr int kPacketSizeShift = 16;

// Its name follows, padded to whole words.
struct MarkHeader {
  static constexpr size_t kWords = 2;
  static constexpr size_t kLongestName = 255;
  static constexpr size_t kMostNameWords = (kLongestName + 7) / 8;
  enum Kind : uint32_t {
    kPoint,
    kBegin,
    kEnd,
    kJoin,
    kLeave,
    kZero,
    kDump
  };  // As Mark::Kind, then callgrind's.

  Kind kind;
  uint16_t name_bytes;
  uint16_t tie;  // The worker's RegionTie, for a kJoin and for the nameless kLeave that undoes it.
  uint64_t monotonic_ns;  // Set only if the clock is wall time.
};

// Code has been mapped. Its path follows, padded to whole words.
struct MappingHeader {
  static constexpr size_t kWords = 4;
  static constexpr size_t kLongestPath = 4096;
  // The `end` of the first mapping after an exec, which has no path and replaces all others.
  static constexpr uint64_t kEverything = uint64_t{1} << 57;

  uint64_t start;
  uint64_t end;
  uint64_t offset;
  uint64_t path_bytes;

  static MappingHeader at(const uint64_t* words) {
    return {words[0], words[1], words[2], words[3]};
  }
  size_t words() const { return kWords + (path_bytes + 7) / 8; }
};

// Rows are padded to a power of two, so that none wraps around the ring.
constexpr size_t row_words(EventSet events) {
  return std::bit_ceil(static_cast<size_t>(std::popcount(events)) + 1);
}

constexpr size_t packet_words(size_t bytes, size_t row_words) {
  return (1 + (bytes + 7) / 8 + row_words - 1) & ~(row_words - 1);
}

// Why a process is about to exec a program that will not be counted.
enum class Departure : uint8_t {
  kNone,
  kPrivileged,
  kOtherArchitecture,
  kOtherFormat,
  kUnreadable,
  kRuntimeUnavailable,
  kFiltered,
  kTraced,
};

// Why a thread may vanish without closing its channel.
enum class Farewell : uint8_t {
  kNone,         // If it vanishes, it has been killed.
  kWithProcess,  // A thread of its process is about to exit or exec.
  kExplained,    // The runtime has said why in an omission.
};

// One thread's ring and totals. The tool writes only `consumed` and `fetches`.
struct Channel {
  static constexpr size_t kRingWords = size_t{1} << 15;

  int32_t pid;
  int32_t tid;
  // Unique in the session. The process locks this byte of the file until it exits or execs, so the
  // tool can tell that it has gone, in whatever PID namespace.
  std::atomic<uint64_t> process;
  std::array<char, 16> name;
  bool first;  // It is the command's first thread.
  Farewell farewell;
  Departure departure;
  std::array<char, 256> departure_path;

  // Positions in `ring`, in words. Rows between `published` and `written` belong to instructions
  // that may yet fault; they count only if the thread dies while `whole`.
  alignas(64) std::atomic<uint64_t> published;
  std::atomic<uint64_t> written;
  // The counts so far are totals[version % 2], so a kill in mid-update leaves a good copy.
  std::atomic<uint64_t> version;
  // Set while the thread executes nothing, as in a system call: the totals are then exact.
  std::atomic<bool> whole;
  std::atomic<uint64_t> address;  // The thread's rip at those totals, if addresses are wanted.
  // These three are kept here so that they outlast an execve.
  uint64_t traced_items;
  Moment moment;
  std::array<uint64_t, kKernelEvents> kernel_readings;
  std::array<std::array<std::atomic<uint64_t>, kEventCount>, 2> totals;

  alignas(64) std::atomic<uint64_t> consumed;
  std::atomic<uint32_t> waiting_for_room;  // A futex, which the tool clears.

  FetchQueue fetches;

  alignas(4096) std::array<uint64_t, kRingWords> ring;
};

}  // namespace perfslice::wire
