// How the runtime is started, by the tool or by a translated execve. Its environment is empty, so
// that the program's LD_* variables cannot act on it, and its arguments are:
//
//   perfslice-runtime HANDOVER PATH ARGUMENT... VARIABLE...
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace perfslice::wire {

inline constexpr const char* kRuntimeName = "perfslice-runtime";
inline constexpr int kFirstProgramArgument = 3;

struct Handover {
  int32_t argument_count = 0;
  int32_t session_fd = -1;
  int32_t runtime_fd = -1;
  // The rest is for execve. Without a `program_fd`, the runtime looks up PATH itself.
  int32_t program_fd = -1;
  int32_t interpreter_fd = -1;
  int32_t channel = -1;
  uint64_t signal_mask = 0;
  uint64_t random_state = 0;
  uint64_t padded_limits = 0;
};

// Two letters a byte, and a terminator.
using HandoverText = std::array<char, 2 * sizeof(Handover) + 1>;

inline HandoverText encode(const Handover& handover) {
  HandoverText text = {};
  size_t at = 0;
  for (const uint8_t byte : std::bit_cast<std::array<uint8_t, sizeof(Handover)>>(handover)) {
    text[at++] = static_cast<char>('a' + byte / 16);
    text[at++] = static_cast<char>('a' + byte % 16);
  }
  return text;
}

inline std::optional<Handover> decode(std::string_view text) {
  std::array<uint8_t, sizeof(Handover)> bytes = {};
  if (text.size() != 2 * bytes.size()) return std::nullopt;
  for (size_t at = 0; at < bytes.size(); ++at) {
    bytes[at] = static_cast<uint8_t>((text[2 * at] - 'a') * 16 + (text[2 * at + 1] - 'a'));
  }
  return std::bit_cast<Handover>(bytes);
}

}  // namespace perfslice::wire
