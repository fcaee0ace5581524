// How the runtime is started, by the tool or by a translated execve. Every user can read a
// process's arguments, so those are the program's own and nothing else. The environment is the
// program's too, followed by #PATH and #HANDOVER. The runtime is static, so no LD_* acts on it.
#pragma once

#include <sys/resource.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "wire/control.h"

namespace perfslice::wire {

inline constexpr char kMark = '#';
inline constexpr size_t kHandoverVariables = 2;
inline constexpr const char* kRuntimeName = "perfslice-runtime";

// A resource limit that the runtime's own needs count against.
struct PaddedLimit {
  struct Value {
    uint64_t soft;
    uint64_t hard;

    bool operator==(const Value&) const = default;
  };

  Value wanted;  // What the program sees.
  Value real;    // What the kernel was last given. All zeros before that.
};
inline constexpr std::array<uint32_t, 3> kPaddedResources = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_NOFILE};
using PaddedLimits = std::array<PaddedLimit, kPaddedResources.size()>;

struct Handover {
  int32_t session_fd = -1;
  int32_t session_segment = -1;  // The Session's System V segment, if it is not in that file.
  int32_t runtime_fd = -1;
  // The rest is for execve. Without a `program_fd`, the runtime opens the environment's #PATH
  // itself.
  int32_t program_fd = -1;
  int32_t interpreter_fd = -1;
  int32_t channel = -1;
  uint64_t signal_mask = 0;
  uint64_t random_state = 0;
  uint64_t lineage = 0;
  PaddedLimits limits = {};
  RegionTies region_ties = {};
};

// The mark, two letters a byte, and a terminator.
using HandoverText = std::array<char, 2 * sizeof(Handover) + 2>;

inline HandoverText encode(const Handover& handover) {
  HandoverText text = {kMark};
  size_t at = 1;
  for (const std::byte byte : std::as_bytes(std::span(&handover, 1))) {
    text[at++] = static_cast<char>('a' + static_cast<int>(byte) / 16);
    text[at++] = static_cast<char>('a' + static_cast<int>(byte) % 16);
  }
  return text;
}

inline std::optional<Handover> decode(std::string_view text) {
  std::array<uint8_t, sizeof(Handover)> bytes = {};
  if (text.size() != 2 * bytes.size() + 1 || text[0] != kMark) return std::nullopt;
  for (size_t at = 0; at < bytes.size(); ++at) {
    bytes[at] = static_cast<uint8_t>((text[2 * at + 1] - 'a') * 16 + (text[2 * at + 2] - 'a'));
  }
  return std::bit_cast<Handover>(bytes);
}

}  // namespace perfslice::wire
