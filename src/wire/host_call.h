// How libperfslice talks to the translator that hosts it. Programs carry this in their code, so it
// only ever grows.
//
// A *marker* is the 8-byte instruction `nopl NUMBER(%rax,%rax,1)`: the bytes 0f 1f 84 00, then the
// number. Natively it does nothing. The translator acts on it, and does not count it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace perfslice::wire {

inline constexpr size_t kMarkerBytes = 8;
inline constexpr uint32_t kMarkerOpcode = 0x00841f0f;

// From an enter to its leave, nothing of the thread is counted. They nest, and change no register.
inline constexpr uint32_t kMarkerEnter = 0x70736c00;
inline constexpr uint32_t kMarkerLeave = 0x70736c01;
// Rdi points to a HostCall, whose `result` stays as it was if there is no host.
inline constexpr uint32_t kMarkerCall = 0x70736c02;

inline constexpr size_t kHostAlarms = 4;  // For each thread.

// All act on the calling thread.
enum class HostRequest : uint32_t {
  // `address` and `size`: an event's plain name, such as "instructions", "cycles", "tsc/cycles/" or
  // "model/branch-misses/", in lower case. From now on it is counted. Sets `event`, and puts its
  // full name in `name`. Fails with ENOENT (no such event here), ENODEV (it is modelled, and the
  // host runs no model for it) or EBUSY (the host counts only part of the run).
  kOpen = 1,
  // `address`: `size` values of `event`, as uint64_t. Each is replaced by its cumulative count.
  kRead,
  // `signal` is raised when `count` more of `event` have happened, and again each `count` if
  // kRepeats. Its si_code is SI_QUEUE and its si_value is `address`. Sets `alarm`. ENOSPC if the
  // thread has too many.
  kSetAlarm,
  kCancelAlarm,  // `alarm`.
  // `address` and `size`: a name. An end has none.
  kMark,
  kBeginRegion,
  kEndRegion,
};

inline constexpr uint32_t kAlarmRepeats = 1;
// The signal's handler is the library's: nothing is counted from its delivery to its sigreturn.
inline constexpr uint32_t kAlarmUncounted = 2;

struct HostCall {
  static constexpr int32_t kNoHost = 1;

  HostRequest request;
  int32_t result = kNoHost;  // 0, or minus an errno: ENOSYS for a request of a later release.
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t count = 0;
  uint32_t event = 0;
  uint32_t alarm = 0;
  int32_t signal = 0;
  uint32_t flags = 0;
  char name[48] = {};  // NOLINT(modernize-avoid-c-arrays): part of an ABI.
};
static_assert(sizeof(HostCall) == 96);

}  // namespace perfslice::wire
