#pragma once

#include <cstdint>
#include <string>

#include "os/descriptor.h"

namespace perfslice {

// An executable in memory, whose counts are known: kPrologue instructions, a loop of a decrement
// and a branch, and kEpilogue more. On SIGUSR1 it exits with the low byte of the turns that are
// left.
class KnownProgram {
 public:
  static const uint64_t kPrologue;
  static constexpr uint64_t kEpilogue = 3;

  // Throws Error.
  explicit KnownProgram(uint64_t turns);

  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }
  uint64_t turns() const { return turns_; }
  uint64_t instructions() const { return kPrologue + 2 * turns_ + kEpilogue; }

 private:
  uint64_t turns_;
  Descriptor file_;
};

}  // namespace perfslice
