#include "runtime/loader/identity.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "runtime/loader/own_image.h"
#include "runtime/support/gates.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {
namespace {

constinit prctl_mm_map current_map = {};
constinit bool map_accepted = false;
// The file offset by which find_open_program() recognises the descriptor.
constexpr int64_t kProgramOffset = 0x7073'6c69;

bool give_map_to_kernel() {
  return map_accepted =
             !failed(sys(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &current_map, sizeof current_map, 0));
}

[[noreturn]] void give_map_and_exit(void* /*unused*/) {
  give_map_to_kernel();
  sys(SYS_exit, 0);
  __builtin_unreachable();
}

}  // namespace

void set_memory_map(const prctl_mm_map& map) {
  current_map = map;
  give_map_to_kernel();
  current_map.auxv_size = 0;
}

bool set_exe_link(int program_fd, bool may_clone) {
  // The kernel refuses while the old file is mapped.
  if (!map_accepted || !detach_from_own_file()) return false;
  current_map.brk = sys(SYS_brk, 0);
  current_map.exe_fd = program_fd;
  if (give_map_to_kernel() || !may_clone) return map_accepted;

  // The child sends no signal when it ends, so the program cannot notice it.
  alignas(16) std::array<uint8_t, 2048> stack;
  const Syscall clone =
      make_syscall(SYS_clone, CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_NEWUSER);
  const int64_t child = perfslice_clone(&clone, &stack, address_of(stack.end()), give_map_and_exit);
  if (!failed(child)) sys(SYS_wait4, child, nullptr, __WCLONE, nullptr);
  return map_accepted;
}

void leave_program_open(int program_fd) {
  sys(SYS_lseek, program_fd, kProgramOffset, SEEK_SET);
  sys(SYS_fcntl, program_fd, F_SETFD, 0);
}

int find_open_program() {
  constexpr int kHighest = 2048;
  for (int fd = kHighest; fd >= 0; --fd) {
    if (sys(SYS_lseek, fd, 0, SEEK_CUR) == kProgramOffset) return fd;
  }
  return -1;
}

void take_name(const char* path, int program_fd) {
  const std::string_view given = base_name(path);
  const auto is_number = [](std::string_view name) {
    return name.find_first_not_of("0123456789") == std::string_view::npos;
  };
  // From Linux 6.14, fexecve names a thread after the file, not the descriptor. The runtime was
  // started that way too, so its own name tells which rule this kernel has.
  std::array<char, PATH_MAX> name = {};
  sys(SYS_prctl, PR_GET_NAME, name.data());
  const bool by_file = !is_number(name.data()) && is_number(given) &&
                       std::string_view(path) == PathText("/dev/fd/", given).view();
  const int64_t size = by_file ? sys(SYS_readlink, PathText("/proc/self/fd/", program_fd).c_str(),
                                     name.data(), name.size() - 1)
                               : -1;
  if (size < 0) return static_cast<void>(sys(SYS_prctl, PR_SET_NAME, given.data()));
  constexpr std::string_view kGone = " (deleted)";
  name[size - (std::string_view(name.data(), size).ends_with(kGone) ? kGone.size() : 0)] = '\0';
  sys(SYS_prctl, PR_SET_NAME, base_name(name.data()).data());
}

}  // namespace perfslice::runtime
