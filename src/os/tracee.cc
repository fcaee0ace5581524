#include "os/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <vector>
#include "core/random.h"

namespace perfslice::tracee {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

// The kernel's internal ERESTART* codes, which only a tracer sees.
constexpr int64_t kRestartSys = -512;
[[maybe_unused]] constexpr int64_t kRestartNoIntr = -513;
[[maybe_unused]] constexpr int64_t kRestartNoHand = -514;
constexpr int64_t kRestartBlock = -516;

bool has_queued(pid_t tid, bool (*matches)(const siginfo_t&)) {
  __ptrace_peeksiginfo_args which{.off = 0, .flags = 0, .nr = 1};
  for (siginfo_t info{}; ptrace(PTRACE_PEEKSIGINFO, tid, &which, &info) == 1; ++which.off) {
    if (matches(info)) return true;
  }
  return false;
}

// Returns whether the mask changed.
bool set_blocked(pid_t tid, int number, bool blocked) {
  const uint64_t bit = uint64_t{1} << (number - 1);
  uint64_t mask = 0;
  if (ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) != 0) return false;
  if (((mask & bit) != 0) == blocked) return false;
  mask ^= bit;
  return ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) == 0;
}

#ifdef __x86_64__
// argc, argv, envp and auxv, as they lie at the stack pointer after exec.
struct StartBlock {
  std::vector<uint64_t> words;
  uint64_t random_address = 0;
  uint64_t vdso = 0;
};

std::optional<StartBlock> read_start_block(pid_t tid, uint64_t address) {
  StartBlock block;
  const auto next = [&] {
    const auto word = read_word(tid, address + block.words.size() * kWord);
    if (word) block.words.push_back(*word);
    return word.has_value();
  };
  if (!next()) return std::nullopt;
  for (int terminators = 0; terminators < 2; terminators += block.words.back() == 0 ? 1 : 0) {
    if (!next()) return std::nullopt;
  }
  for (uint64_t key = AT_IGNORE; key != AT_NULL;) {
    if (!next()) return std::nullopt;
    key = block.words.back();
    if (!next()) return std::nullopt;
    if (key == AT_RANDOM) block.random_address = block.words.back();
    if (key == AT_SYSINFO_EHDR) block.vdso = block.words.back();
  }
  return block;
}
#endif

}  // namespace

std::optional<uint64_t> read_word(pid_t tid, uint64_t address) {
  errno = 0;
  const long word = ptrace(PTRACE_PEEKDATA, tid, address, nullptr);
  if (errno != 0) return std::nullopt;
  return static_cast<uint64_t>(word);
}

bool write_word(pid_t tid, uint64_t address, uint64_t word) {
  return ptrace(PTRACE_POKEDATA, tid, address, word) == 0;
}

// Reads aligned words, so that no read crosses into a page outside the range.
size_t read(pid_t tid, uint64_t address, std::span<std::byte> bytes) {
  size_t done = 0;
  while (done < bytes.size()) {
    const size_t skew = (address + done) % kWord;
    const auto word = read_word(tid, address + done - skew);
    if (!word) break;
    const size_t size = std::min(kWord - skew, bytes.size() - done);
    std::memcpy(&bytes[done], reinterpret_cast<const std::byte*>(&*word) + skew, size);
    done += size;
  }
  return done;
}

bool write(pid_t tid, uint64_t address, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t skew = address % kWord;
    const size_t size = std::min(kWord - skew, bytes.size());
    auto word = size == kWord ? 0 : read_word(tid, address - skew);
    if (!word) return false;
    std::memcpy(reinterpret_cast<std::byte*>(&*word) + skew, bytes.data(), size);
    if (!write_word(tid, address - skew, *word)) return false;
    address += size;
    bytes = bytes.subspan(size);
  }
  return true;
}

std::optional<siginfo_t> signal_info(pid_t tid) {
  siginfo_t info{};
  if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) != 0) return std::nullopt;
  return info;
}

// A step over a system call reports TRAP_BRKPT.
bool is_step_trap(const siginfo_t& info) {
  return info.si_signo == SIGTRAP && (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT);
}

bool has_step_trap_queued(pid_t tid) { return has_queued(tid, is_step_trap); }

// Only the kernel can send another process a signal with a positive code.
bool is_overflow(const siginfo_t& info) {
  return info.si_signo == SIGSTOP && info.si_code >= POLL_IN && info.si_code <= POLL_HUP;
}

bool has_overflow_queued(pid_t tid) { return has_queued(tid, is_overflow); }

void send_signal(pid_t pid, pid_t tid, int number, uint64_t value) {
  siginfo_t info{};
  info.si_signo = number;
  info.si_code = SI_QUEUE;
  info.si_pid = getpid();
  info.si_uid = getuid();
  info.si_ptr = reinterpret_cast<void*>(value);
  syscall(SYS_rt_tgsigqueueinfo, pid, tid, number, &info);
}

bool unblock_signal(pid_t tid, int number) { return set_blocked(tid, number, false); }

void block_signal(pid_t tid, int number) { set_blocked(tid, number, true); }

std::optional<Position> position(pid_t tid) {
  __ptrace_syscall_info info{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) <= 0) return std::nullopt;
  const int64_t result = info.op == PTRACE_SYSCALL_INFO_EXIT ? info.exit.rval : 0;
  Position now{info.instruction_pointer, info.stack_pointer, info.op == PTRACE_SYSCALL_INFO_ENTRY,
               result == -EINTR || (result <= kRestartSys && result >= kRestartBlock)};
  now.entering_sigreturn = now.entering_call && info.entry.nr == SYS_rt_sigreturn;
#ifdef __x86_64__
  const auto state = registers(tid);
  if (!state) return std::nullopt;
  now.trap_flag = (state->eflags & kTrapFlag) != 0;
  // On other architectures the kernel has already rewound the thread to the system call.
  if (info.op == PTRACE_SYSCALL_INFO_NONE) now.call_interrupted = restart_pending(*state);
#endif
  return now;
}

#ifdef __x86_64__

std::optional<user_regs_struct> registers(pid_t tid) {
  user_regs_struct result{};
  if (ptrace(PTRACE_GETREGS, tid, nullptr, &result) != 0) return std::nullopt;
  return result;
}

void set_registers(pid_t tid, const user_regs_struct& registers) {
  ptrace(PTRACE_SETREGS, tid, nullptr, &registers);
}

void clear_trap_flag(pid_t tid) {
  auto state = registers(tid);
  if (!state || (state->eflags & kTrapFlag) == 0) return;
  state->eflags &= ~kTrapFlag;
  set_registers(tid, *state);
}

void clear_pushed_trap_flag(pid_t tid, uint64_t stack) {
  std::byte second{};  // The second byte of the flags holds TF, whatever their size.
  if (read(tid, stack + 1, {&second, 1}) == 0) return;
  second &= ~std::byte{kTrapFlag >> 8};
  write(tid, stack + 1, {&second, 1});
}

bool is_64_bit(const user_regs_struct& registers) {
  constexpr uint64_t kUser64CodeSegment = 0x33;
  return registers.cs == kUser64CodeSegment;
}

bool restart_pending(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  const bool in_system_call = static_cast<int32_t>(registers.orig_rax) >= 0;
  return in_system_call && (result == kRestartSys || result == kRestartNoIntr ||
                            result == kRestartNoHand || result == kRestartBlock);
}

uint64_t make_start_reproducible(pid_t tid) {
  // The kernel maps this much below a new stack, so the stack need not grow to hold the copy.
  constexpr uint64_t kStackAlignment = uint64_t{128} << 10;
  auto state = registers(tid);
  if (!state || !is_64_bit(*state)) return 0;
  const auto block = read_start_block(tid, state->rsp);
  if (!block) return 0;
  write(tid, block->random_address, std::as_bytes(std::span(kFixedAtRandom)));

  const auto bytes = std::as_bytes(std::span(block->words));
  state->rsp = (state->rsp - bytes.size()) / kStackAlignment * kStackAlignment;
  if (write(tid, state->rsp, bytes)) set_registers(tid, *state);
  return block->vdso;
}

#else

void clear_trap_flag(pid_t /*tid*/) {}
void clear_pushed_trap_flag(pid_t /*tid*/, uint64_t /*stack*/) {}
uint64_t make_start_reproducible(pid_t /*tid*/) { return 0; }

#endif

}  // namespace perfslice::tracee
