#include "runtime/linux/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <utility>

#include "runtime/linux/proc_paths.h"
#include "runtime/linux/program_access.h"
#include "runtime/support/text.h"
#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kHiddenCount = std::tuple_size_v<decltype(Process::hidden_fds)>;

// Duplicates `fd` to the first free number from `lowest` up, or else to the highest free one below.
int64_t duplicate_high(int fd, int64_t lowest) {
  int64_t copy = -EMFILE;
  for (; failed(copy) && lowest >= 0; --lowest) copy = sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
  return copy;
}

int64_t lowest_hidden_number() {
  rlimit limit = {};
  sys(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::min(limit.rlim_cur, kFirstHiddenNumber + kHiddenCount) -
                              kHiddenCount);
}

bool replace_hidden(Process& process, int& hidden, int64_t copy) {
  if (failed(copy)) return false;
  // Closing any descriptor of the session drops the file lock that tells the tool that we are
  // alive.
  ++session->relocks_begun;
  sys(SYS_close, std::exchange(hidden, static_cast<int>(copy)));
  if (process.number != 0) lock_process_byte(process.hidden_fds[kSessionFd], process.number);
  ++session->relocks_done;
  return true;
}

bool move_out_of_the_way(Process& process, int& hidden) {
  const RuntimeLock lock(runtime_lock);
  return replace_hidden(process, hidden, duplicate_high(hidden, lowest_hidden_number()));
}

bool lists_our_descriptors(const Process& process, uint64_t directory) {
  if (!is_in_proc(directory)) return false;
  // This path works whether the directory is fd/ or fdinfo/.
  const int fd = process.hidden_fds[kSessionFd];
  struct stat listed = {};
  struct stat ours = {};
  return !failed(sys(SYS_newfstatat, directory, Message("../fd/", fd).c_str(), &listed, 0)) &&
         !failed(sys(SYS_fstat, fd, &ours)) && listed.st_ino == ours.st_ino &&
         listed.st_dev == ours.st_dev;
}

bool names_hidden(const Process& process, std::string_view name) {
  unsigned fd = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), fd);
  return error == std::errc() && end == name.end() && is_hidden(process, fd);
}

}  // namespace

int hide_descriptor(int fd) {
  const int64_t lowest = lowest_hidden_number();
  const int64_t copy = fd < lowest ? duplicate_high(fd, lowest) : -EMFILE;
  if (failed(copy)) {
    sys(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC);
    return fd;
  }
  sys(SYS_close, fd);
  return static_cast<int>(copy);
}

bool move_hidden(Process& process, int& hidden, uint64_t lowest) {
  return replace_hidden(process, hidden, sys(SYS_fcntl, hidden, F_DUPFD_CLOEXEC, lowest));
}

bool is_hidden(const Process& process, uint64_t fd) {
  return std::ranges::find(process.hidden_fds, static_cast<int>(fd)) != process.hidden_fds.end();
}

SyscallResult duplicate_onto(Thread& thread, const Syscall& dup2) {
  Process& process = thread.process();
  if (is_hidden(process, dup2.args[0])) return {-EBADF};
  for (int& hidden : process.hidden_fds) {
    const bool wanted = hidden == static_cast<int>(dup2.args[1]);
    if (wanted && !move_out_of_the_way(process, hidden)) return {-EMFILE};
  }
  return forward(thread, dup2);
}

SyscallResult close_descriptors(Thread& thread, const Syscall& close_range) {
  auto first = static_cast<uint32_t>(close_range.args[0]);
  const auto last = static_cast<uint32_t>(close_range.args[1]);
  if (first > last) return {-EINVAL};
  auto hidden_fds = thread.process().hidden_fds;
  std::ranges::sort(hidden_fds);

  // Closing twice does no harm, so a signal between the parts can start the call again.
  const auto close_up_to = [&](uint32_t end) {
    return forward(thread, make_syscall(SYS_close_range, first, end, close_range.args[2]));
  };
  for (const uint32_t hidden : hidden_fds) {
    if (hidden < first || hidden > last) continue;
    const SyscallResult result = hidden > first ? close_up_to(hidden - 1) : SyscallResult{};
    if (!result.succeeded()) return result;
    first = hidden + 1;
  }
  return first <= last ? close_up_to(last) : SyscallResult{};
}

SyscallResult list_directory(Thread& thread, const Syscall& getdents) {
  const Process& process = thread.process();
  uint8_t* entries = pointer_to(getdents.args[1]);
  for (;;) {
    SyscallResult result = forward(thread, getdents);
    if (!result.succeeded() || result.value == 0) return result;
    for (int64_t at = 0; at < result.value;) {
      const auto& entry = *reinterpret_cast<dirent64*>(entries + at);
      const uint16_t size = entry.d_reclen;
      if (!names_hidden(process, entry.d_name)) {
        at += size;
      } else if (lists_our_descriptors(process, getdents.args[0])) {
        result.value -= size;
        __builtin_memmove(entries + at, entries + at + size, result.value - at);
      } else {
        return result;
      }
    }
    if (result.value != 0) return result;
  }
}

}  // namespace perfslice::runtime
