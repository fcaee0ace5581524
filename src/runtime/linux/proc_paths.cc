#include "runtime/linux/proc_paths.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <charconv>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

bool opens_for_writing(const Syscall& call) {
  if (call.number != SYS_open && call.number != SYS_openat) return false;
  return (call.args[call.number == SYS_open ? 1 : 2] & O_ACCMODE) != O_RDONLY;
}

bool examines_link_itself(const Syscall& call) {
  if (call.number != SYS_newfstatat && call.number != SYS_statx) return false;
  return (call.args[call.number == SYS_statx ? 2 : 3] & AT_SYMLINK_NOFOLLOW) != 0;
}

bool leads_to_runtime(const Process& process, int directory, const char* path) {
  struct stat linked = {};
  struct stat runtime = {};
  return !failed(sys(SYS_newfstatat, directory, path, &linked, 0)) &&
         !failed(sys(SYS_fstat, process.hidden_fds[kRuntimeFd], &runtime)) &&
         linked.st_ino == runtime.st_ino && linked.st_dev == runtime.st_dev;
}

}  // namespace

std::optional<PathText> program_link(const Process& process, int directory, const char* path) {
  constexpr std::string_view kLink = "exe";
  std::string_view folder = path;
  if (base_name(folder) != kLink) return std::nullopt;
  folder.remove_suffix(kLink.size());

  if (!leads_to_runtime(process, directory, path)) return std::nullopt;
  return PathText(folder, "fd/", process.hidden_fds[kProgramFd]);
}

bool is_in_proc(uint64_t fd) {
  struct statfs filesystem = {};
  return !failed(sys(SYS_fstatfs, fd, &filesystem)) && filesystem.f_type == PROC_SUPER_MAGIC;
}

bool is_translated(const Process& caller, int64_t pid) {
  return pid != 0 && leads_to_runtime(caller, AT_FDCWD, Message("/proc/", pid, "/exe").c_str());
}

bool traced_by_translated_process(const Process& process) {
  std::array<char, 512> buffer;
  const UniqueFd file(sys(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC));
  const int64_t size = sys(SYS_read, file.fd(), buffer.data(), buffer.size());
  if (failed(size)) return false;

  constexpr std::string_view kField = "\nTracerPid:\t";
  const char* end = buffer.data() + size;
  const char* field = std::search(buffer.cbegin(), end, kField.begin(), kField.end());
  int tracer = 0;
  if (field != end) std::from_chars(field + kField.size(), end, tracer);
  return is_translated(process, tracer);
}

SyscallResult forward_with_path(Thread& thread, Syscall call, size_t index) {
  // The paths that matter here, in /proc, are short.
  std::array<char, 64> path;
  if (call.args[index] == 0 || examines_link_itself(call) ||
      !read_guest_string(call.args[index], path)) {
    return forward(thread, call);
  }

  Process& process = thread.process();
  const int directory = index == 1 ? static_cast<int>(call.args[0]) : AT_FDCWD;
  const std::optional<PathText> program = program_link(process, directory, path.data());
  if (program) call.args[index] = address_of(program->c_str());
  const SyscallResult result = forward(thread, call);

  if (result.succeeded() && opens_for_writing(call) && base_name(path.data()) == "mem" &&
      is_in_proc(result.value)) {
    process.memory_fd = static_cast<int>(result.value);
  }
  return result;
}

}  // namespace perfslice::runtime
