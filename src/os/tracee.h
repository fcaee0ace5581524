#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

// Reads and changes a thread that is in a ptrace stop. It may be killed at any moment, so failure
// is ordinary: its end is reported later.
namespace perfslice::tracee {

// Returns how many bytes could be read, from the start.
size_t read(pid_t tid, uint64_t address, std::span<std::byte> bytes);
// Whether all could be written.
bool write(pid_t tid, uint64_t address, std::span<const std::byte> bytes);

std::optional<uint64_t> read_word(pid_t tid, uint64_t address);
bool write_word(pid_t tid, uint64_t address, uint64_t word);

// The signal that it has stopped for.
std::optional<siginfo_t> signal_info(pid_t tid);

// Whether that signal, or one that waits behind it, is the trap of a single step.
bool is_step_trap(const siginfo_t& info);
bool has_step_trap_queued(pid_t tid);

// Whether it is the signal of an overflow (see stop_on_overflow), or one waits behind it.
bool is_overflow(const siginfo_t& info);
bool has_overflow_queued(pid_t tid);

// The signal waits until the thread goes on, and then comes before any instruction does.
void send_signal(pid_t pid, pid_t tid, int number, uint64_t value = 0);

// Returns whether it was blocked.
bool unblock_signal(pid_t tid, int number);
void block_signal(pid_t tid, int number);

// Where the thread is, on any architecture.
struct Position {
  uint64_t instruction = 0;
  uint64_t stack = 0;
  bool entering_call = false;
  bool call_interrupted = false;  // A system call has just been cut short by a signal.
  bool trap_flag = false;         // Is set, and the kernel will leave it so. x86-64 only.
  bool entering_sigreturn = false;
};
std::optional<Position> position(pid_t tid);

// In the register, and in what pushf has just left at `stack`. x86-64 only.
void clear_trap_flag(pid_t tid);
void clear_pushed_trap_flag(pid_t tid, uint64_t stack);

// At the stop after exec: gives AT_RANDOM a fixed value, and moves the stack pointer to a place
// that does not depend on the size of the environment. x86-64 only. Returns the address of the
// vDSO, or 0.
uint64_t make_start_reproducible(pid_t tid);

#ifdef __x86_64__
inline constexpr uint64_t kTrapFlag = 0x100;

std::optional<user_regs_struct> registers(pid_t tid);
void set_registers(pid_t tid, const user_regs_struct& registers);
bool is_64_bit(const user_regs_struct& registers);
// Whether the kernel will run an interrupted system call again, unless a handler runs first.
bool restart_pending(const user_regs_struct& registers);
#endif

}  // namespace perfslice::tracee
