#include "runtime/linux/reproducible.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <span>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"
#include "wire/steady_vdso.h"

namespace perfslice::runtime {
namespace {

// SipHash-2-4 of one word.
uint64_t keyed_hash(std::array<uint64_t, 2> key, uint64_t word) {
  std::array<uint64_t, 4> state = {key[0] ^ 0x736f'6d65'7073'6575, key[1] ^ 0x646f'7261'6e64'6f6d,
                                   key[0] ^ 0x6c79'6765'6e65'7261, key[1] ^ 0x7465'6462'7974'6573};
  const auto mix = [&](size_t sum, size_t other, int bits) {
    state[sum] += state[other];
    state[other] = std::rotl(state[other], bits) ^ state[sum];
  };
  const auto stir = [&](int rounds) {
    while (rounds-- != 0) {
      mix(0, 1, 13);
      mix(2, 3, 16);
      state[0] = std::rotl(state[0], 32);
      mix(0, 3, 21);
      mix(2, 1, 17);
      state[2] = std::rotl(state[2], 32);
    }
  };
  for (const uint64_t block : {word, uint64_t{sizeof word} << 56}) {
    state[3] ^= block;
    stir(2);
    state[0] ^= block;
  }
  state[2] ^= 0xff;
  stir(4);
  return state[0] ^ state[1] ^ state[2] ^ state[3];
}

bool fill_with_random(Thread& thread, uint64_t address, uint64_t size) {
  for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
    const uint64_t word = random_word(thread);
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

}  // namespace

// Under --passes alone the program may make real keys, so nobody must be able to predict them.
uint64_t random_word(Thread& thread) {
  const uint64_t word = next_random(thread.random_state);
  return session->config.reproducible ? word : keyed_hash(session->config.passes.random_key, word);
}

void replace_random_read(Thread& thread, const Syscall& call, uint64_t size) {
  const bool plain = call.number == SYS_read || call.number == SYS_pread64;
  const bool vectored =
      call.number == SYS_readv || call.number == SYS_preadv || call.number == SYS_preadv2;
  if ((!plain && !vectored) || !is_random_device(call.args[0])) return;
  if (plain) fill_with_random(thread, call.args[1], size);
  iovec buffer = {};
  for (uint64_t at = call.args[1]; vectored && size != 0 && read_guest(at, buffer);
       at += sizeof buffer) {
    const uint64_t part = std::min<uint64_t>(buffer.iov_len, size);
    fill_with_random(thread, address_of(buffer.iov_base), part);
    size -= part;
  }
}

void execute_random_instruction(Thread& thread, uint8_t length) {
  constexpr uint64_t kArithmeticFlags = 0x8d5;
  constexpr uint64_t kCarry = 1;
  // Prefixes, perhaps REX, 0f c7, and a ModRM byte that names the register.
  std::array<uint8_t, 15> code = {};
  read_guest(thread.context.rip, code.data(), length);
  const auto prefixes = std::span(code).first(length - 3);
  const uint8_t rex = !prefixes.empty() && prefixes.back() >> 4 == 4 ? prefixes.back() : 0;
  const uint64_t mask = (rex & 8) != 0                            ? UINT64_MAX
                        : std::ranges::count(prefixes, 0x66) != 0 ? UINT16_MAX
                                                                  : UINT32_MAX;
  uint64_t& target = thread.context.gpr[(code[length - 1] & 7) | (rex & 1) << 3];
  target = (mask == UINT16_MAX ? target & ~mask : 0) | (next_random(thread.random_state) & mask);
  thread.context.flags = (thread.context.flags & ~kArithmeticFlags) | kCarry;
  thread.context.rip += length;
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
