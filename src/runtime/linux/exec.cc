#include "runtime/linux/exec.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <utility>

#include "core/random.h"
#include "runtime/linux/limits.h"
#include "runtime/linux/proc_paths.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/loader/executable.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "wire/handover.h"

namespace perfslice::runtime {
namespace {

using wire::Departure;

// The length of a null-terminated array of pointers in the program's memory; -1 if it is
// unreadable.
int64_t count_pointers(uint64_t array) {
  int64_t count = 0;
  for (uint64_t pointer = 0; array != 0; ++count) {
    if (!read_guest(array + count * sizeof pointer, pointer)) return -1;
    if (pointer == 0) break;
  }
  return count;
}

// What AT_EXECFN and a script's interpreter are given.
PathText file_name_of(int directory, const char* path) {
  if (directory == AT_FDCWD || path[0] == '/') return PathText(path);
  return PathText("/dev/fd/", directory, path[0] == '\0' ? "" : "/", path);
}

Departure obstacle_to_runtime(const Thread& thread) {
  const Process& process = thread.process();
  if (process.bars_runtime) return Departure::kFiltered;
  if (traced_by_translated_process(process)) return Departure::kTraced;
  return session_reachable(thread.channel.index()) ? Departure::kNone
                                                   : Departure::kRuntimeUnavailable;
}

SyscallResult exec_natively(Thread& thread, const Syscall& call, Departure why,
                            std::string_view path) {
  if (!hold_signals(thread)) return kNotStarted;
  halt_others(thread);
  wire::Channel* channel = thread.channel.get();
  if (channel != nullptr) {
    assign(channel->departure_path, path);
    channel->departure = why;
  }
  ignore_for_exec(thread.process(), true);
  // A hard limit cannot be raised again, so it is left alone for a call that is bound to fail.
  const bool hopeless = call.number == SYS_execve && failed(sys(SYS_access, call.args[0], X_OK));
  unpad_limits(thread.process().limits, !hopeless);
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &thread.signals.mask, nullptr, sizeof(SignalSet));

  const SyscallResult result = forward(thread, call);

  pad_limits(thread.process().limits);
  ignore_for_exec(thread.process(), false);
  if (channel != nullptr) channel->departure = Departure::kNone;
  release_others(thread);
  apply_mask(thread);
  return result;
}

// Lifts the resource limits while it lives. Opening the program, and the next runtime's start, need
// room.
class LiftedLimits {
 public:
  explicit LiftedLimits(Process& process) : limits_(process.limits) {
    const RuntimeLock lock(runtime_lock);
    lift_limits(limits_);
  }
  LiftedLimits(const LiftedLimits&) = delete;
  LiftedLimits& operator=(const LiftedLimits&) = delete;
  ~LiftedLimits() {
    const RuntimeLock lock(runtime_lock);
    pad_limits(limits_);
  }

 private:
  wire::PaddedLimits& limits_;
};

class RuntimeLaunch {
 public:
  RuntimeLaunch(Thread& thread, const Executable& executable)
      : thread_(thread), executable_(executable) {}
  RuntimeLaunch(const RuntimeLaunch&) = delete;
  RuntimeLaunch& operator=(const RuntimeLaunch&) = delete;
  ~RuntimeLaunch() {
    const Range scratch = std::exchange(thread_.scratch, {});
    if (scratch.size() != 0) sys(SYS_munmap, scratch.begin, scratch.size());
  }

  // Returns 0 or a negated errno.
  int prepare(const PathText& file_name, uint64_t argv, uint64_t envp);
  SyscallResult exec();

 private:
  void keep_descriptors(bool keep) const;

  Thread& thread_;
  const Executable& executable_;
  wire::HandoverText handover_ = {};
  const char** environment_ = nullptr;
};

int RuntimeLaunch::prepare(const PathText& file_name, uint64_t argv, uint64_t envp) {
  int64_t argument_count = count_pointers(argv);
  const int64_t variable_count = count_pointers(envp);
  if (argument_count < 0 || variable_count < 0) return -EFAULT;

  // The memory holds argv and envp, and then the path.
  const std::span<const char* const> leading = executable_.script_arguments();
  const uint64_t list_bytes =
      (leading.size() + argument_count + variable_count + wire::kHandoverVariables + 3) *
      sizeof(char*);
  const uint64_t size = list_bytes + file_name.view().size() + 2;
  const uint64_t memory = reserve_memory(size, PROT_READ | PROT_WRITE);
  if (memory == 0) return -ENOMEM;
  thread_.scratch = {memory, memory + size};

  const char** next = pointer_to<const char*>(memory);
  next = std::ranges::copy(leading, next).out;
  if (leading.empty() && argument_count == 0) *next++ = "";
  if (!leading.empty() && argument_count != 0) {
    argv += sizeof(char*);
    --argument_count;
  }
  if (!read_guest(argv, next, argument_count * sizeof(char*))) return -EFAULT;
  environment_ = next += argument_count + 1;

  if (!read_guest(envp, next, variable_count * sizeof(char*))) return -EFAULT;
  char* path = pointer_to<char>(memory + list_bytes);
  *path = wire::kMark;
  std::ranges::copy(file_name.view(), path + 1);
  next[variable_count] = path;
  next[variable_count + 1] = handover_.data();

  const Process& process = thread_.process();
  const RuntimeLock lock(runtime_lock);
  const wire::Handover handover = {.session_fd = process.hidden_fds[kSessionFd],
                                   .session_segment = session_segment(),
                                   .runtime_fd = process.hidden_fds[kRuntimeFd],
                                   .program_fd = executable_.program().fd(),
                                   .interpreter_fd = executable_.interpreter().fd(),
                                   .channel = thread_.channel.index(),
                                   .signal_mask = thread_.signals.mask,
                                   .random_state = thread_.random_state,
                                   .lineage = scrambled(~thread_.lineage),
                                   .limits = process.limits,
                                   .region_ties = ties_across_exec(thread_)};
  handover_ = encode(handover);
  return 0;
}

void RuntimeLaunch::keep_descriptors(bool keep) const {
  const Process& process = thread_.process();
  for (const int fd : {process.hidden_fds[kSessionFd], process.hidden_fds[kRuntimeFd],
                       executable_.program().fd(), executable_.interpreter().fd()}) {
    if (fd >= 0) sys(SYS_fcntl, fd, F_SETFD, keep ? 0 : FD_CLOEXEC);
  }
}

SyscallResult RuntimeLaunch::exec() {
  // Signals stay blocked until the new runtime can catch them.
  if (!hold_signals(thread_)) return kNotStarted;
  save_translations(thread_, false);
  halt_others(thread_);
  keep_descriptors(true);
  ignore_for_exec(thread_.process(), true);

  const int64_t error = sys(SYS_execveat, thread_.process().hidden_fds[kRuntimeFd], "",
                            thread_.scratch.begin, environment_, AT_EMPTY_PATH);

  ignore_for_exec(thread_.process(), false);
  keep_descriptors(false);
  release_others(thread_);
  apply_mask(thread_);
  return {error};
}

}  // namespace

SyscallResult execute_program(Thread& thread, Syscall call) {
  const size_t path_index = call.number == SYS_execveat ? 1 : 0;
  const int directory = path_index == 1 ? static_cast<int>(call.args[0]) : AT_FDCWD;
  const int flags = path_index == 1 ? static_cast<int>(call.args[4]) : 0;
  std::array<char, PATH_MAX> path;
  if (!read_guest_string(call.args[path_index], path) ||
      (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) != 0) {
    return forward(thread, call);  // The kernel will refuse it.
  }
  if (thread.process().filtered) {
    // The program's seccomp filter judges a copy of the call that is bound to fail with EFAULT.
    Syscall dry_run = call;
    dry_run.args[path_index] = 0;
    const SyscallResult verdict = forward(thread, dry_run);
    if (verdict.state != SyscallState::kDone || verdict.value != -EFAULT) return verdict;
  }

  const PathText file_name = file_name_of(directory, path.data());
  const std::optional<PathText> own = program_link(thread.process(), directory, path.data());
  if (own) call.args[path_index] = address_of(own->c_str());
  if (thread.channel.get() == nullptr || !tool_alive()) {
    return exec_natively(thread, call, Departure::kNone, {});
  }

  Departure why = obstacle_to_runtime(thread);
  if (why == Departure::kNone) {
    why = Departure::kRuntimeUnavailable;
    const LiftedLimits lifted(thread.process());
    const Executable executable(directory, own ? own->c_str() : path.data(), flags,
                                file_name.c_str());
    if (executable.missing()) return {-executable.error()};
    if (executable.refusal() != Departure::kNone) {
      why = executable.refusal();
    } else {
      RuntimeLaunch launch(thread, executable);
      SyscallResult result = {
          launch.prepare(file_name, call.args[path_index + 1], call.args[path_index + 2])};
      if (result.succeeded()) result = launch.exec();
      if (result.state != SyscallState::kDone) return result;
    }
  }
  return exec_natively(thread, call, why, file_name.view());
}

}  // namespace perfslice::runtime
