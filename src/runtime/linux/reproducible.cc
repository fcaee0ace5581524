#include "runtime/linux/reproducible.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "runtime/linux/program_access.h"
#include "wire/steady_vdso.h"

namespace perfslice::runtime {

bool fill_with_random(Thread& thread, uint64_t address, uint64_t size) {
  for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
    const uint64_t word = next_random(thread.random_state);
    if (!write_guest(address + done, &word, std::min(sizeof word, size - done))) return false;
  }
  return true;
}

bool is_random_device(uint64_t fd) {
  constexpr uint64_t kRandom = 0x108;
  constexpr uint64_t kUrandom = 0x109;
  struct stat file = {};
  sys(SYS_fstat, fd, &file);
  return S_ISCHR(file.st_mode) && (file.st_rdev == kRandom || file.st_rdev == kUrandom);
}

constinit Range steady_vdso;

uint64_t make_steady_vdso(uint64_t original) {
  const size_t size = wire::vdso_size(*pointer_to<Elf64_Ehdr>(original));
  const uint64_t copy = reserve_memory(size, PROT_READ | PROT_WRITE);
  if (copy == 0) return 0;
  __builtin_memcpy(pointer_to(copy), pointer_to(original), size);
  wire::make_vdso_steady(pointer_to(copy));
  sys(SYS_mprotect, copy, size, PROT_READ | PROT_EXEC);
  steady_vdso = pages_of(copy, size);
  return copy;
}

SyscallResult get_reproducible_random(Thread& thread, const Syscall& getrandom) {
  // The kernel judges the arguments, and then its bytes are replaced.
  const SyscallResult result = forward(thread, getrandom);
  if (!result.succeeded() || fill_with_random(thread, getrandom.args[0], result.value))
    return result;
  return {-EFAULT};
}

}  // namespace perfslice::runtime
