#pragma once

#include <cstdint>

namespace perfslice {

// Tells from a traced thread's stack pointer whether it is still in a signal handler.
class HandlerWatch {
 public:
  // `stack` is where the handler begins.
  void enter(uint64_t stack) { top_ = stack + kReturnAddressSize; }

  // The handler ends with its own sigreturn, or by a jump out of it.
  void observe(uint64_t stack, bool at_sigreturn) {
    if (stack > top_ || (stack == top_ && at_sigreturn)) top_ = 0;
  }

  bool inside() const { return top_ != 0; }

 private:
#ifdef __x86_64__
  static constexpr uint64_t kReturnAddressSize = 8;
#else
  static constexpr uint64_t kReturnAddressSize = 0;
#endif

  uint64_t top_ = 0;
};

}  // namespace perfslice
