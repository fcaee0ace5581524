#include "runtime/linux/random.h"

#include <algorithm>
#include <cerrno>

#include "runtime/linux/program_access.h"

namespace perfslice::runtime {

// SplitMix64.
uint64_t next_random(uint64_t& state) {
  uint64_t word = state += 0x9e37'79b9'7f4a'7c15;
  word = (word ^ word >> 30) * 0xbf58'476d'1ce4'e5b9;
  word = (word ^ word >> 27) * 0x94d0'49bb'1331'11eb;
  return word ^ word >> 31;
}

SyscallResult get_reproducible_random(Thread& thread, const Syscall& getrandom) {
  // The kernel judges the arguments, and then its bytes are replaced.
  const SyscallResult result = forward(thread, getrandom);
  if (!result.succeeded()) return result;
  for (int64_t done = 0; done < result.value; done += sizeof(uint64_t)) {
    const uint64_t word = next_random(thread.random_state);
    const size_t size = std::min<size_t>(sizeof word, result.value - done);
    if (!write_guest(getrandom.args[0] + done, &word, size)) return {-EFAULT};
  }
  return result;
}

}  // namespace perfslice::runtime
