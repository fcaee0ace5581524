#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

// Reads and changes a thread that is in a ptrace stop. The thread may be killed at any moment, so a
// failure is normal, and the tracer reports the thread's end later.
namespace perfslice::tracee {

// Returns the number of leading bytes that could be read.
size_t read(pid_t tid, uint64_t address, std::span<std::byte> bytes);
// Returns whether all the bytes were written.
bool write(pid_t tid, uint64_t address, std::span<const std::byte> bytes);

std::optional<uint64_t> read_word(pid_t tid, uint64_t address);
bool write_word(pid_t tid, uint64_t address, uint64_t word);

// The signal that the thread has stopped for.
std::optional<siginfo_t> signal_info(pid_t tid);

// Whether this signal, or for has_*_queued a pending one, is the trap of a single step.
bool is_step_trap(const siginfo_t& info);
bool has_step_trap_queued(pid_t tid);

// The same for the signal of a counter overflow; see stop_on_overflow.
bool is_overflow(const siginfo_t& info);
bool has_overflow_queued(pid_t tid);

// The signal stays pending until the thread resumes, and arrives before its next instruction.
void send_signal(pid_t pid, pid_t tid, int number, uint64_t value = 0);

// Returns whether the signal was blocked.
bool unblock_signal(pid_t tid, int number);
void block_signal(pid_t tid, int number);

// Where the thread is, on any architecture.
struct Position {
  uint64_t instruction = 0;
  uint64_t stack = 0;
  bool entering_call = false;
  bool call_interrupted = false;  // A system call has just been cut short by a signal.
  bool trap_flag = false;         // Set, and the kernel will not clear it. x86-64 only.
  bool entering_sigreturn = false;
};
std::optional<Position> position(pid_t tid);

// These clear the trap flag in rflags, or in the copy that pushf stored at `stack`. x86-64 only.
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
