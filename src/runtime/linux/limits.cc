#include "runtime/linux/limits.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include <algorithm>
#include <cerrno>

#include "runtime/linux/descriptors.h"
#include "runtime/linux/detach.h"
#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

using LimitValue = wire::PaddedLimit::Value;

// In the order of wire::PaddedLimits.
enum Padded : uint8_t { kAddressSpace, kData, kDescriptors };
constexpr std::array kOfMemory = {kAddressSpace, kData};

// If the real limit is not the one that we last set (at the start, or after another process's
// prlimit), it becomes the program's.
wire::PaddedLimit& refreshed(wire::PaddedLimits& limits, size_t which) {
  wire::PaddedLimit& limit = limits[which];
  LimitValue now = {};
  sys(SYS_getrlimit, wire::kPaddedResources[which], &now);
  if (now != limit.real) limit = {now, now};
  return limit;
}

int64_t set_real(wire::PaddedLimits& limits, size_t which, LimitValue value) {
  if (value == limits[which].real) return 0;
  const int64_t result = sys(SYS_prlimit64, 0, wire::kPaddedResources[which], &value, nullptr);
  if (result == 0) limits[which].real = value;
  return result;
}

uint64_t soft_limit_needed(const wire::PaddedLimits& limits, size_t which, uint64_t more_bytes) {
  constexpr uint64_t kSmallChange = 256 << 10;
  const uint64_t wanted = limits[which].wanted.soft;
  if (which == kDescriptors) return wanted;
  return wanted + std::min(own_memory.bytes() + more_bytes + kSmallChange, RLIM_INFINITY - wanted);
}

bool may_raise_hard_limits() {
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets = {};
  sys(SYS_capget, &header, sets.data());
  return (sets[0].effective & CAP_TO_MASK(CAP_SYS_RESOURCE)) != 0;
}

int64_t set_limit(wire::PaddedLimits& limits, size_t which, LimitValue wanted) {
  wire::PaddedLimit& limit = limits[which];
  if (wanted.soft > wanted.hard) return -EINVAL;
  if (wanted.hard > limit.real.hard) {
    if (const int64_t error = set_real(limits, which, {limit.real.soft, wanted.hard})) return error;
  } else if (wanted.hard > limit.wanted.hard && !may_raise_hard_limits()) {
    return -EPERM;
  }
  limit.wanted = wanted;
  pad_limits(limits);
  return 0;
}

bool can_reserve(uint64_t bytes, size_t which) {
  const uint64_t place = reserve_memory(bytes, which == kData ? PROT_WRITE : PROT_NONE);
  if (place != 0) unmap_pages(pages_of(place, bytes));
  return place != 0;
}

// How much of the program's limit the runtime takes, for want of room under the hard one.
uint64_t shortfall(wire::PaddedLimits& limits, Padded which) {
  const uint64_t real = refreshed(limits, which).real.soft;
  const uint64_t needed = soft_limit_needed(limits, which, 0);
  return needed - std::min(needed, real);
}

bool yield_memory(Thread& thread, uint64_t bytes) {
  constexpr uint8_t kMostRetries = 8;
  std::unique_lock lock(runtime_lock);
  wire::PaddedLimits& limits = thread.process().limits;
  bool fits_now = false;
  bool in_the_way = false;  // It does not fit, but would without the runtime's memory.
  for (const Padded which : kOfMemory) {
    const uint64_t taken = shortfall(limits, which);
    if (taken == 0) continue;
    if (can_reserve(bytes, which)) {
      fits_now = true;
    } else {
      in_the_way |= bytes <= taken || can_reserve(bytes - taken, which);
    }
  }
  // Another thread may have freed memory since the call failed. Or the cause was not the limit.
  if (!in_the_way) return fits_now && ++thread.memory_retries <= kMostRetries;
  if (translator.shrink()) {
    pad_limits(limits);
    return true;
  }
  lock.unlock();
  if (!can_detach(thread)) return false;
  schedule_detach(thread,
                  "needed the memory that the translator takes; raise `ulimit -v` and `ulimit -d`");
  return true;
}

// glibc reserves this for each new malloc arena, and copes if it is refused.
bool is_for_malloc_arena(const Syscall& mmap) {
  constexpr uint64_t kArena = 64 << 20;
  return mmap.args[2] == PROT_NONE && (mmap.args[3] & MAP_NORESERVE) != 0 &&
         (mmap.args[1] == kArena || mmap.args[1] == 2 * kArena);
}

// The memory that a call wanted and did not get, or 0.
uint64_t bytes_refused(const Syscall& call, int64_t result) {
  const auto& args = call.args;
  if (call.number == SYS_brk) return args[0] - std::min(args[0], as_word(result));
  if (result != -ENOMEM) return 0;
  switch (call.number) {
    case SYS_mmap:
      return is_for_malloc_arena(call) ? 0 : args[1];
    case SYS_mprotect:
    case SYS_pkey_mprotect:
      return args[1];
    case SYS_mremap:
      return args[2] - std::min(args[1], args[2]);
    case SYS_shmat: {
      shmid_ds segment = {};
      sys(SYS_shmctl, args[0], IPC_STAT, &segment);
      return segment.shm_segsz;
    }
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3:
      return thread_memory_bytes();
    default:
      return 0;
  }
}

bool yield_descriptors(Thread& thread) {
  Process& process = thread.process();
  std::unique_lock lock(runtime_lock);
  const uint64_t soft = refreshed(process.limits, kDescriptors).wanted.soft;
  const auto in_the_way = [&](int fd) { return static_cast<uint64_t>(fd) < soft; };
  if (std::ranges::none_of(process.hidden_fds, in_the_way)) return false;
  lift_limits(process.limits);
  bool moved = false;
  for (int& fd : process.hidden_fds) moved |= in_the_way(fd) && move_hidden(process, fd, soft);
  pad_limits(process.limits);
  lock.unlock();
  if (moved || !can_detach(thread)) return moved;
  schedule_detach(thread, "needed the descriptors that the translator takes; raise `ulimit -Hn`");
  return true;
}

}  // namespace

void pad_limits(wire::PaddedLimits& limits, uint64_t more_bytes) {
  for (size_t which = 0; which < limits.size(); ++which) {
    const uint64_t hard = refreshed(limits, which).real.hard;
    set_real(limits, which, {std::min(soft_limit_needed(limits, which, more_bytes), hard), hard});
  }
}

void lift_limits(wire::PaddedLimits& limits) {
  constexpr uint64_t kSpareDescriptors = 16;
  for (size_t which = 0; which < limits.size(); ++which) {
    const wire::PaddedLimit& limit = refreshed(limits, which);
    const uint64_t hard = limit.real.hard;
    const uint64_t ample = which == kDescriptors
                               ? std::max(limit.wanted.soft, kFirstHiddenNumber) + kSpareDescriptors
                               : RLIM_INFINITY;
    if (set_real(limits, which, {ample, std::max(ample, hard)}) != 0)
      set_real(limits, which, {hard, hard});
  }
}

void unpad_limits(wire::PaddedLimits& limits, bool hard_too) {
  for (size_t which = 0; which < limits.size(); ++which) {
    const wire::PaddedLimit& limit = refreshed(limits, which);
    set_real(limits, which, {limit.wanted.soft, hard_too ? limit.wanted.hard : limit.real.hard});
  }
}

bool limits_memory(const wire::PaddedLimits& limits) {
  return std::min(limits[kAddressSpace].wanted.soft, limits[kData].wanted.soft) != RLIM_INFINITY;
}

uint64_t hard_memory_limit(const wire::PaddedLimits& limits) {
  return std::min(limits[kAddressSpace].real.hard, limits[kData].real.hard);
}

SyscallResult change_limit(Thread& thread, const Syscall& call) {
  const bool by_pid = call.number == SYS_prlimit64;
  const size_t which =
      std::ranges::find(wire::kPaddedResources, static_cast<uint32_t>(call.args[by_pid ? 1 : 0])) -
      wire::kPaddedResources.begin();
  const auto pid = by_pid ? static_cast<int32_t>(call.args[0]) : 0;
  const uint64_t wanted_address = by_pid                         ? call.args[2]
                                  : call.number == SYS_setrlimit ? call.args[1]
                                                                 : 0;
  const uint64_t old_address = by_pid                         ? call.args[3]
                               : call.number == SYS_getrlimit ? call.args[1]
                                                              : 0;
  if (which == wire::kPaddedResources.size() || (pid != 0 && pid != sys(SYS_getpid)) ||
      (wanted_address == 0 && old_address == 0)) {
    return forward(thread, call);
  }
  LimitValue wanted = {};
  if (wanted_address != 0 && !read_guest(wanted_address, wanted)) return {-EFAULT};

  std::unique_lock lock(runtime_lock);
  wire::PaddedLimits& limits = thread.process().limits;
  const LimitValue old = refreshed(limits, which).wanted;
  if (const int64_t error = wanted_address != 0 ? set_limit(limits, which, wanted) : 0)
    return {error};
  lock.unlock();
  return {old_address == 0 || write_guest(old_address, old) ? 0 : -EFAULT};
}

SyscallResult yield_to_program(Thread& thread, const Syscall& call, SyscallResult result) {
  if (result.state != SyscallState::kDone) return result;
  if (result.value == -EMFILE) return yield_descriptors(thread) ? kNotStarted : result;
  const uint64_t bytes = bytes_refused(call, result.value);
  if (bytes != 0 && yield_memory(thread, bytes)) return kNotStarted;
  thread.memory_retries = 0;
  return result;
}

bool yield_to_stack(Thread& thread) {
  constexpr uint64_t kLargeFrame = 1 << 20;
  return hard_memory_limit(thread.process().limits) != RLIM_INFINITY &&
         yield_memory(thread, kLargeFrame);
}

}  // namespace perfslice::runtime
