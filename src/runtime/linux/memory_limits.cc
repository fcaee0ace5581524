#include "runtime/linux/memory_limits.h"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

// Limits from here up are as good as none, and padding them could overflow.
constexpr uint64_t kUnreachable = uint64_t{1} << 62;

// The code cache, its records, and everything of a fixed size.
uint64_t padding() { return uint64_t{session->config.cache_bytes} * 3 / 2 + (40 << 20); }

uint64_t padded(uint64_t limit) { return limit < kUnreachable ? limit + padding() : limit; }
uint64_t unpadded(uint64_t limit) {
  return limit < kUnreachable + padding() ? limit - std::min(limit, padding()) : limit;
}

bool is_padded(const Process& process, uint32_t resource) {
  return (process.padded_limits >> resource & 1) != 0;
}

SyscallResult set_limit(Thread& thread, uint32_t resource, const rlimit& wanted) {
  Process& process = thread.process();
  const auto set = [&](const rlimit& limit) {
    return forward(thread, make_syscall(SYS_prlimit64, 0, resource, &limit, nullptr));
  };
  const SyscallResult result = set({padded(wanted.rlim_cur), padded(wanted.rlim_max)});
  if (result.succeeded()) process.padded_limits |= 1U << resource;
  // A hard limit that perfslice was given leaves no room above it.
  return result.value == -EPERM && !is_padded(process, resource) ? set(wanted) : result;
}

}  // namespace

SyscallResult change_limit(Thread& thread, const Syscall& call) {
  const bool by_pid = call.number == SYS_prlimit64;
  const auto resource = static_cast<uint32_t>(call.args[by_pid ? 1 : 0]);
  const auto pid = by_pid ? static_cast<int32_t>(call.args[0]) : 0;
  const uint64_t wanted_address = by_pid                         ? call.args[2]
                                  : call.number == SYS_setrlimit ? call.args[1]
                                                                 : 0;
  const uint64_t old_address = by_pid                         ? call.args[3]
                               : call.number == SYS_getrlimit ? call.args[1]
                                                              : 0;
  if ((resource != RLIMIT_AS && resource != RLIMIT_DATA) || (pid != 0 && pid != sys(SYS_getpid)) ||
      (wanted_address == 0 && old_address == 0)) {
    return forward(thread, call);
  }

  rlimit old = {};
  sys(SYS_getrlimit, resource, &old);
  if (is_padded(thread.process(), resource)) old = {unpadded(old.rlim_cur), unpadded(old.rlim_max)};
  if (wanted_address != 0) {
    rlimit wanted = {};
    if (!read_guest(wanted_address, wanted)) return {-EFAULT};
    const SyscallResult result = set_limit(thread, resource, wanted);
    if (!result.succeeded()) return result;
  }
  return {old_address == 0 || write_guest(old_address, old) ? 0 : -EFAULT};
}

void unpad_limits_for_exec(const Process& process, bool unpad) {
  for (const uint32_t resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (!is_padded(process, resource)) continue;
    rlimit limit = {};
    sys(SYS_getrlimit, resource, &limit);
    limit.rlim_cur = unpad ? unpadded(limit.rlim_cur) : padded(limit.rlim_cur);
    sys(SYS_prlimit64, 0, resource, &limit, nullptr);
  }
}

}  // namespace perfslice::runtime
