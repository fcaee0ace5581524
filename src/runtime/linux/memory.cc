#include "runtime/linux/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "runtime/engine/threads.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/native.h"
#include "runtime/linux/program_access.h"
#include "runtime/meter/code_log.h"
#include "runtime/support/guest_memory.h"
#include "runtime/support/text.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

using Writer = CodeMemory::Writer;

constexpr int kAccess = PROT_READ | PROT_WRITE | PROT_EXEC;

void complete_protection(const Thread& thread, uint64_t& protection) {
  if (thread.reading_implies_executing && (protection & PROT_READ) != 0) protection |= PROT_EXEC;
  // With protection keys the kernel can make code unreadable, and we have to read it.
  if ((protection & PROT_EXEC) != 0) protection |= PROT_READ;
}

SyscallResult decline_overlap(Thread& thread) {
  return decline(thread, "changed a mapping where the code cache is");
}

// Runs the call under the engine lock, so that no translation sees the map and the memory disagree.
// `record` gets the call's result, and returns false if the map is full.
template <typename Record>
SyscallResult change_map(Thread& thread, const Syscall& call, Range affected, Record record) {
  if (translator.owns(affected)) return decline_overlap(thread);
  std::unique_lock lock(engine_lock);
  translator.release(affected, Writer::kNone);
  const SyscallResult result = forward(thread, call);
  const bool recorded = !result.succeeded() || record(static_cast<uint64_t>(result.value));
  lock.unlock();
  if (!recorded) give_up(thread, "made too many executable or shared mappings");
  return result;
}

bool replace(const Region& region) {
  translator.forget(region.range);
  translator.sections().forget(region.range);
  translator.probes().forget(region.range);
  if (!translator.memory().regions_in(region.range).empty()) code_log.remove(region.range);
  return translator.memory().set(region);
}

void prepare_vectors(uint64_t address, uint64_t count) {
  for (uint64_t at = 0; at < std::min<uint64_t>(count, UIO_MAXIOV); ++at) {
    iovec buffer;
    if (!read_guest(address + at * sizeof buffer, buffer)) return;
    prepare_for_write(address_of(buffer.iov_base), buffer.iov_len, Writer::kKernel);
  }
}

void prepare_message(uint64_t address) {
  msghdr message;
  if (!read_guest(address, message)) return;
  prepare_for_write(address, sizeof(mmsghdr), Writer::kKernel);
  prepare_for_write(address_of(message.msg_name), message.msg_namelen, Writer::kKernel);
  prepare_for_write(address_of(message.msg_control), message.msg_controllen, Writer::kKernel);
  prepare_vectors(address_of(message.msg_iov), message.msg_iovlen);
}

// The part of `range` before its first unmapped page.
Range mapped_prefix(Range range) {
  uint64_t good = range.begin;
  for (uint64_t bad = range.end + kPageSize; good + kPageSize < bad;) {
    const uint64_t middle = page_of(good + (bad - good) / 2);
    (failed(sys(SYS_msync, good, middle - good, MS_ASYNC)) ? bad : good) = middle;
  }
  return {range.begin, good};
}

bool record_protection(Range range, uint64_t wanted) {
  const auto protection = static_cast<int>(wanted & kAccess);
  CodeMemory& memory = translator.memory();
  const Region* first = memory.region_at(range.begin);
  if ((wanted & PROT_GROWSDOWN) != 0 && first != nullptr) range.begin = first->range.begin;
  for (const Region& old : memory.regions_in(range)) {
    if (old.protection == protection) continue;
    translator.forget({std::max(range.begin, old.range.begin), std::min(range.end, old.range.end)});
  }
  return memory.protect(range, protection);
}

}  // namespace

SyscallResult map_memory(Thread& thread, Syscall mmap) {
  auto& [address, size, protection, flags, fd, offset] = mmap.args;
  complete_protection(thread, protection);
  // A private view follows its file until it is written to.
  const bool shared =
      (flags & MAP_SHARED) != 0 ||
      ((flags & MAP_ANONYMOUS) == 0 && (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDWR);
  const auto record = [&call = mmap, shared](uint64_t start) {
    const Region region = {pages_of(start, call.args[1]), static_cast<int>(call.args[2] & kAccess),
                           shared};
    const bool recorded = replace(region);
    if ((call.args[3] & MAP_ANONYMOUS) != 0) return recorded;
    const auto file = static_cast<int>(call.args[4]);
    if (region.executable()) code_log.add_file(region.range, file, call.args[5]);
    return recorded && translator.probes().map(region.range, file, call.args[5]);
  };
  const bool overwrites = (flags & MAP_FIXED) != 0 && (flags & MAP_FIXED_NOREPLACE) == 0;
  return change_map(thread, mmap, overwrites ? pages_of(address, size) : Range{}, record);
}

SyscallResult unmap_memory(Thread& thread, const Syscall& munmap) {
  const Range range = pages_of(munmap.args[0], munmap.args[1]);
  if (range.end > kUserSpaceEnd || range.begin != munmap.args[0]) return forward(thread, munmap);
  return change_map(thread, munmap, range, [&](uint64_t) { return replace({range}); });
}

SyscallResult protect_memory(Thread& thread, Syscall mprotect) {
  complete_protection(thread, mprotect.args[2]);
  const Range range = pages_of(mprotect.args[0], mprotect.args[1]);
  if (range.end > kUserSpaceEnd) return forward(thread, mprotect);
  const SyscallResult result = change_map(thread, mprotect, range, [&](uint64_t) {
    return record_protection(range, mprotect.args[2]);
  });
  if (result.value != -ENOMEM) return result;

  // The kernel has changed what lies before a hole.
  const EngineLock lock(engine_lock);
  const Range changed = mapped_prefix(range);
  if (changed.size() != 0 && changed.end != range.end) record_protection(changed, mprotect.args[2]);
  return result;
}

SyscallResult set_personality(Thread& thread, const Syscall& personality) {
  // The kernel is not told: it would apply the rule to our mappings, and not say where it had.
  constexpr uint32_t kQuery = 0xffff'ffff;
  const auto wanted = static_cast<uint32_t>(personality.args[0]);
  SyscallResult result = forward(
      thread,
      make_syscall(SYS_personality, wanted == kQuery ? kQuery : wanted & ~READ_IMPLIES_EXEC));
  if (!result.succeeded()) return result;
  if (thread.reading_implies_executing) result.value |= READ_IMPLIES_EXEC;
  if (wanted != kQuery) thread.reading_implies_executing = (wanted & READ_IMPLIES_EXEC) != 0;
  return result;
}

SyscallResult move_break(Thread& thread, const Syscall& brk) {
  const Range freed = {page_end(brk.args[0]), page_end(sys(SYS_brk, 0))};
  if (freed.begin == 0 || freed.begin >= freed.end) return forward(thread, brk);
  const EngineLock lock(engine_lock);
  translator.release(freed, Writer::kNone);
  const SyscallResult result = forward(thread, brk);
  if (result.succeeded() && as_word(result.value) == brk.args[0]) replace({freed});
  return result;
}

SyscallResult remap_memory(Thread& thread, const Syscall& mremap) {
  const Range old = pages_of(mremap.args[0], mremap.args[1]);
  const uint64_t size = mremap.args[2];
  const uint64_t flags = mremap.args[3];
  if ((flags & MREMAP_FIXED) != 0) {
    const Range target = pages_of(mremap.args[4], size);
    if (translator.owns(target)) return decline_overlap(thread);
    prepare_for_write(target.begin, target.size(), Writer::kNone);
  }
  return change_map(thread, mremap, old, [&](uint64_t start) {
    const Region* known = translator.memory().region_at(old.begin);
    Region moved = known != nullptr ? *known : Region{};
    moved.range = pages_of(start, size);
    translator.forget(old);
    return ((flags & MREMAP_DONTUNMAP) != 0 || old.size() == 0 || replace({old})) && replace(moved);
  });
}

SyscallResult advise_on_memory(Thread& thread, const Syscall& madvise) {
  const uint64_t advice = madvise.args[2];
  if (advice != MADV_DONTNEED && advice != MADV_FREE && advice != MADV_DONTNEED_LOCKED) {
    return forward(thread, madvise);
  }
  // Allocators do this often and it can be slow, so the lock is not held meanwhile.
  const Range range = pages_of(madvise.args[0], madvise.args[1]);
  const SyscallResult result = forward(thread, madvise);
  const EngineLock lock(engine_lock);
  translator.forget(range);
  return result;
}

SyscallResult attach_segment(Thread& thread, const Syscall& shmat) {
  return change_map(thread, shmat, {}, [&](uint64_t start) {
    shmid_ds segment = {};
    sys(SYS_shmctl, shmat.args[0], IPC_STAT, &segment);
    const int protection = PROT_READ | ((shmat.args[2] & SHM_RDONLY) != 0 ? 0 : PROT_WRITE) |
                           ((shmat.args[2] & SHM_EXEC) != 0 ? PROT_EXEC : 0);
    return replace({pages_of(start, segment.shm_segsz), protection, true});
  });
}

SyscallResult detach_segment(Thread& thread, const Syscall& shmdt) {
  // The call does not give the size. The region is left until something else is mapped there.
  return change_map(thread, shmdt, {}, [&](uint64_t) {
    const Region* region = translator.memory().region_at(shmdt.args[0]);
    if (region != nullptr) translator.forget(region->range);
    return true;
  });
}

void prepare_for_kernel_writes(const Syscall& call) {
  if (!translator.memory().might_be_watchable({0, kUserSpaceEnd})) return;
  const auto& args = call.args;
  switch (call.number) {
    case SYS_write:
    case SYS_pwrite64:
    case SYS_sendto:
      return;
    case SYS_read:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_getdents64:
      return prepare_for_write(args[1], args[2], Writer::kKernel);
    case SYS_getrandom:
      return prepare_for_write(args[0], args[1], Writer::kKernel);
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_vmsplice:
    case SYS_process_vm_readv:
      return prepare_vectors(args[1], args[2]);
    case SYS_process_vm_writev:
      return prepare_vectors(args[3], args[4]);
    case SYS_recvmsg:
      return prepare_message(args[1]);
    case SYS_recvmmsg:
      for (uint32_t at = 0; at < std::min<uint32_t>(args[2], UIO_MAXIOV); ++at) {
        prepare_message(args[1] + at * sizeof(mmsghdr));
      }
      return;
    default:
      // Any argument may point at a small structure.
      constexpr uint64_t kStructureSize = 512;
      for (const uint64_t argument : args) {
        prepare_for_write(argument, kStructureSize, Writer::kProgram);
      }
  }
}

void forget_all_code() {
  const EngineLock lock(engine_lock);
  translator.flush();
}

}  // namespace perfslice::runtime
