#include "runtime/linux/proc_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

bool opens_for_writing(const Syscall& call) {
  if (call.number != SYS_open && call.number != SYS_openat) return false;
  return (call.args[call.number == SYS_open ? 1 : 2] & O_ACCMODE) != O_RDONLY;
}

}  // namespace

std::optional<Path> program_link(const Process& process, int directory, const char* path) {
  constexpr std::string_view kLink = "exe";
  std::string_view folder = path;
  if (base_name(folder) != kLink) return std::nullopt;
  folder.remove_suffix(kLink.size());

  struct stat linked = {};
  struct stat runtime = {};
  if (failed(sys(SYS_newfstatat, directory, path, &linked, 0)) ||
      failed(sys(SYS_fstat, process.hidden_fds[kRuntimeFd], &runtime)) ||
      linked.st_ino != runtime.st_ino || linked.st_dev != runtime.st_dev) {
    return std::nullopt;
  }
  return Path(folder, "fd/", process.hidden_fds[kProgramFd]);
}

SyscallResult forward_with_path(Thread& thread, Syscall call, size_t index) {
  // Those of interest are short.
  std::array<char, 64> path;
  if (call.args[index] == 0 || !read_guest_string(call.args[index], path)) {
    return forward(thread, call);
  }

  Process& process = thread.process();
  const int directory = index == 1 ? static_cast<int>(call.args[0]) : AT_FDCWD;
  const std::optional<Path> program = program_link(process, directory, path.data());
  if (program) call.args[index] = address_of(program->c_str());
  const SyscallResult result = forward(thread, call);

  const std::string_view name = path.data();
  if (result.succeeded() && opens_for_writing(call) && name.starts_with("/proc/") &&
      base_name(name) == "mem") {
    process.memory_fd = static_cast<int>(result.value);
  }
  return result;
}

}  // namespace perfslice::runtime
