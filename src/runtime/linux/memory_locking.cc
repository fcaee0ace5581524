#include "runtime/linux/memory_locking.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>

#include "runtime/linux/program_access.h"
#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

// Calls `visit` with each stretch of the program's memory, as /proc/self/maps lists it.
template <typename Visit>
void for_each_mapping(const File& maps, Visit visit) {
  std::array<uint64_t, 3> fields = {};  // The last takes the rest of a line.
  size_t field = 0;
  std::array<char, kPageSize> buffer;
  for (int64_t at = 0, size = 0;
       (size = sys(SYS_pread64, maps.fd(), buffer.data(), buffer.size(), at)) > 0; at += size) {
    for (const char next : std::span(buffer).first(size)) {
      if (next == '\n') {
        Range rest = {fields[0], std::min(fields[1], kUserSpaceEnd)};
        while (rest.begin < rest.end) {
          const Range part = own_memory.first_gap_in(rest);
          if (part.size() != 0) visit(part);
          rest.begin = part.end;
        }
        fields = {};
        field = 0;
      } else if (next == '-' || next == ' ') {
        field = std::min(field + 1, fields.size() - 1);
      } else {
        fields[field] = fields[field] * 16 + (next <= '9' ? next - '0' : next - 'a' + 10);
      }
    }
  }
}

// Returns false if the kernel must answer: there is no /proc, or the call fails natively too.
bool lock_current_memory(Thread& thread, uint64_t flags) {
  const File maps(sys(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::unique_lock lock(runtime_lock);
  uint64_t bytes = 0;
  for_each_mapping(maps, [&](Range part) { bytes += part.size(); });
  rlimit limit = {};
  sys(SYS_getrlimit, RLIMIT_MEMLOCK, &limit);
  // Over the limit, only a trial tells whether the process is privileged.
  if (bytes == 0 ||
      (bytes > limit.rlim_cur &&
       !forward(thread, make_syscall(SYS_mlockall, MCL_CURRENT | MCL_ONFAULT)).succeeded())) {
    return false;
  }
  sys(SYS_munlockall);
  if ((flags & MCL_FUTURE) != 0) sys(SYS_mlockall, flags & ~MCL_CURRENT);
  // Pages that cannot be filled are passed over, as by mlockall.
  for_each_mapping(maps, [&](Range part) {
    sys(SYS_mlock2, part.begin, part.size(), (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  });
  return true;
}

}  // namespace

SyscallResult lock_all_memory(Thread& thread, const Syscall& call) {
  const uint64_t flags = call.number == SYS_mlockall ? static_cast<uint32_t>(call.args[0]) : 0;
  const bool current =
      (flags & MCL_CURRENT) != 0 && flags <= (MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
  SyscallResult result = {};
  if (!current) {
    result = forward(thread, call);
  } else if (!lock_current_memory(thread, flags)) {
    result = forward(thread, make_syscall(SYS_mlockall, flags | MCL_ONFAULT));
  }
  if (result.succeeded()) future_memory_is_locked = (flags & MCL_FUTURE) != 0;
  return result;
}

}  // namespace perfslice::runtime
