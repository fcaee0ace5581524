#include "runtime/linux/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "runtime/linux/detach.h"
#include "runtime/linux/program_access.h"
#include "runtime/meter/code_log.h"
#include "runtime/support/guest_memory.h"
#include "runtime/support/text.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

using WrittenBy = CodeMemory::WrittenBy;

constexpr int kAccess = PROT_READ | PROT_WRITE | PROT_EXEC;

void complete_protection(const Thread& thread, uint64_t& protection) {
  if (thread.reading_implies_executing && (protection & PROT_READ) != 0) protection |= PROT_EXEC;
  // With protection keys the kernel can make code unreadable, and we have to read it.
  if ((protection & PROT_EXEC) != 0) protection |= PROT_READ;
}

bool overlaps_ours(Range range) {
  const RuntimeLock lock(runtime_lock);
  return own_memory.overlaps(range);
}

SyscallResult detach_for_overlap(Thread& thread) {
  return schedule_detach(thread, "mapped something where the translator has its own memory");
}

// Whether the runtime's memory is all that lies in this range.
bool is_natively_free(Range range) {
  const RuntimeLock lock(runtime_lock);
  if (!own_memory.overlaps(range)) return false;
  for (Range part; (part = own_memory.first_gap_in(range)).size() != 0; range.begin = part.end) {
    if (reserve_memory(part.size(), PROT_NONE, part.begin, MAP_FIXED_NOREPLACE) == 0) return false;
    unmap_pages(part);
  }
  return true;
}

// Makes a system call that changes mappings. `record` then updates the CodeMemory from its result,
// and returns false if that is full. If `exclusive`, the runtime lock is held throughout, so that
// no translation sees the two disagree. Calls that touch no code drop the lock, since the kernel
// may wait for another thread, through userfaultfd.
template <typename Record>
SyscallResult change_map(Thread& thread, const Syscall& call, std::unique_lock<Lock>& lock,
                         bool exclusive, Record record) {
  if (!exclusive) lock.unlock();
  const SyscallResult result = forward(thread, call);
  if (!result.succeeded()) return result;
  if (!exclusive) lock.lock();
  if (!record(static_cast<uint64_t>(result.value))) {
    schedule_detach(thread,
                    "made more executable or shared mappings than the translator has room for");
  }
  return result;
}

// Both of --passes stop counting the sites in memory that the program changes in any way.
void drop_sites(Range range) {
  if (!site_map.remove(range)) return;
  translator.forget(range);
  patches.take_back(range);
}

// Gets memory ready to be replaced or unmapped. Returns whether it holds code.
bool vacate(Range range, bool unmapping) {
  drop_sites(range);
  translator.release(range, WrittenBy::kNone);
  translator.probes().doubt(range, unmapping);
  return translator.memory().has_code_in(range);
}

bool replace(const MemoryArea& area) {
  translator.forget(area.range);
  translator.sections().forget(area.range);
  translator.disk().note_unmapped(area.range);
  code_log.remove(area.range);
  return translator.memory().set(area);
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
  const MemoryArea* first = memory.area_at(range.begin);
  if ((wanted & PROT_GROWSDOWN) != 0 && first != nullptr) range.begin = first->range.begin;
  memory.areas().for_each_in(range, [&](const MemoryArea& old, Range part) {
    if (old.protection != protection) translator.forget(part);
  });
  return memory.protect(range, protection);
}

// Calls `visit` with each range that /proc/self/maps lists, less the runtime's own memory, and with
// its protection.
template <typename Visit>
void for_each_mapping(const UniqueFd& maps, Visit visit) {
  std::array<uint64_t, 2> fields = {};
  size_t field = 0;
  int protection = PROT_NONE;
  std::array<char, kPageSize> buffer;
  for (int64_t at = 0, size = 0;
       (size = sys(SYS_pread64, maps.fd(), buffer.data(), buffer.size(), at)) > 0; at += size) {
    for (const char next : std::span(buffer).first(size)) {
      if (next == '\n') {
        Range rest = {fields[0], std::min(fields[1], kUserSpaceEnd)};
        while (rest.begin < rest.end) {
          const Range part = own_memory.first_gap_in(rest);
          if (part.size() != 0) visit(part, protection);
          rest.begin = part.end;
        }
        fields = {};
        field = 0;
        protection = PROT_NONE;
      } else if (next == ' ' || (next == '-' && field == 0)) {
        ++field;
      } else if (field < fields.size()) {
        fields[field] = fields[field] * 16 + (next <= '9' ? next - '0' : next - 'a' + 10);
      } else if (field == fields.size()) {
        protection |= next == 'r'   ? PROT_READ
                      : next == 'w' ? PROT_WRITE
                      : next == 'x' ? PROT_EXEC
                                    : 0;
      }
    }
  }
}

// From Linux 6.17, mremap moves several mappings at once. The last one grows or shrinks.
bool move_areas(Range old, Range moved) {
  const uint64_t distance = moved.begin - old.begin;
  const Range kept = {old.begin,
                      old.begin + std::min(std::max(old.size(), kPageSize), moved.size())};
  for (Range rest = kept; rest.size() != 0;) {
    MemoryArea piece = translator.memory().first_piece_of(rest);
    rest.begin = piece.range.end;
    piece.range = {piece.range.begin + distance,
                   rest.size() == 0 ? moved.end : rest.begin + distance};
    if (!replace(piece)) return false;
  }
  return true;
}

void note_advice(Range range, uint64_t advice) {
  constexpr uint64_t kInstallGuard = 102;  // Linux 6.13.
  const bool discards = advice == MADV_DONTNEED || advice == MADV_FREE ||
                        advice == MADV_DONTNEED_LOCKED || advice == kInstallGuard;
  if (!discards && advice != MADV_WIPEONFORK && advice != MADV_DONTFORK) return;
  const RuntimeLock lock(runtime_lock);
  drop_sites(range);
  translator.forget(range);
  if (discards) return;
  // A child will find other bytes there, as if the memory were shared.
  translator.release(range, WrittenBy::kNone);
  while (const MemoryArea* known = translator.memory().areas().first_in(range)) {
    MemoryArea area = *known;
    area.range = range.overlap_with(area.range);
    area.shared = true;
    area.constant = false;
    range.begin = area.range.end;
    if (!translator.memory().set(area) || range.size() == 0) return;
  }
}

// Returns false if the call must go to the kernel: there is no /proc, or it fails natively too.
bool lock_current_memory(Thread& thread, uint64_t flags) {
  const UniqueFd maps(sys(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::unique_lock lock(runtime_lock);
  uint64_t bytes = 0;
  for_each_mapping(maps, [&](Range part, int) { bytes += part.size(); });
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
  for_each_mapping(maps, [&](Range part, int) {
    sys(SYS_mlock2, part.begin, part.size(), (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  });
  return true;
}

}  // namespace

SyscallResult map_memory(Thread& thread, Syscall mmap) {
  auto& [address, size, protection, flags, fd, offset] = mmap.args;
  complete_protection(thread, protection);
  // A private mapping shows writes to its file, so one of a writable file is treated as shared.
  const bool shared =
      (flags & MAP_SHARED) != 0 ||
      ((flags & MAP_ANONYMOUS) == 0 && (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDWR);
  const auto record = [&call = mmap, shared](uint64_t start) {
    const MemoryArea area = {pages_of(start, call.args[1]),
                             static_cast<int>(call.args[2] & kAccess), shared};
    const bool recorded = replace(area);
    if ((call.args[3] & MAP_ANONYMOUS) != 0) return recorded;
    const auto file = static_cast<int>(call.args[4]);
    if (area.executable()) code_log.add_file(area.range, file, call.args[5]);
    if (area.executable() && !shared) translator.disk().note_mapped(area.range);
    if (!shared) patches.add_file(area.range, area.protection, file, call.args[5]);
    return recorded &&
           translator.probes().map(area.range, file, call.args[5],
                                   (call.args[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0);
  };
  const bool overwrites = (flags & MAP_FIXED) != 0 && (flags & MAP_FIXED_NOREPLACE) == 0;
  const Range replaced = overwrites ? pages_of(address, size) : Range{};
  std::unique_lock lock(runtime_lock);
  if (own_memory.overlaps(replaced)) return detach_for_overlap(thread);
  const SyscallResult result = change_map(thread, mmap, lock, vacate(replaced, false), record);
  if (lock) lock.unlock();
  const bool only_we_are_there =
      result.value == -EEXIST && can_detach(thread) && is_natively_free(pages_of(address, size));
  return only_we_are_there ? detach_for_overlap(thread) : result;
}

SyscallResult unmap_memory(Thread& thread, Syscall munmap) {
  const Range range = pages_of(munmap.args[0], munmap.args[1]);
  if (range.end > kUserSpaceEnd || range.begin != munmap.args[0]) return forward(thread, munmap);
  std::unique_lock lock(runtime_lock);
  const bool has_code = vacate(range, true);
  // Once the lock is free, the addresses may be given to another thread at any moment.
  if (!has_code) replace({range});
  return change_map(thread, munmap, lock, has_code,
                    [&](uint64_t) { return !has_code || replace({range}); });
}

SyscallResult protect_memory(Thread& thread, Syscall mprotect) {
  complete_protection(thread, mprotect.args[2]);
  const Range range = pages_of(mprotect.args[0], mprotect.args[1]);
  if (range.end > kUserSpaceEnd) return forward(thread, mprotect);
  std::unique_lock lock(runtime_lock);
  drop_sites(range);
  translator.release(range, WrittenBy::kNone);
  const SyscallResult result = change_map(thread, mprotect, lock, true, [&](uint64_t) {
    return record_protection(range, mprotect.args[2]);
  });
  if (result.value != -ENOMEM) return result;

  // mprotect has failed at an unmapped page, but has changed the pages before that.
  const Range changed = mapped_prefix(range);
  if (changed.size() != 0 && changed.end != range.end) record_protection(changed, mprotect.args[2]);
  return result;
}

SyscallResult seal_memory(Thread& thread, Syscall mseal) {
  // Once the pages are sealed, our write protection could never be lifted.
  prepare_for_write(mseal.args[0], mseal.args[1], WrittenBy::kKernel);
  std::unique_lock lock(runtime_lock);
  drop_sites(pages_of(mseal.args[0], mseal.args[1]));
  lock.unlock();
  return forward(thread, mseal);
}

SyscallResult spare_own_memory(Thread& thread, Syscall call,
                               SyscallResult (*execute)(Thread&, Syscall)) {
  Range rest = pages_of(call.args[0], call.args[1]);
  const bool rounds =
      call.number == SYS_mlock || call.number == SYS_mlock2 || call.number == SYS_munlock;
  const bool valid = rest.end <= kUserSpaceEnd && (rounds || rest.begin == call.args[0]);
  if (!valid || !overlaps_ours(rest)) return execute(thread, call);
  for (;;) {
    std::unique_lock lock(runtime_lock);
    const Range part = own_memory.first_gap_in(rest);
    lock.unlock();
    if (part.size() == 0) return {};
    call.args[0] = part.begin;
    call.args[1] = part.size();
    const SyscallResult result = execute(thread, call);
    if (!result.succeeded()) return result;
    rest.begin = part.end;
  }
}

SyscallResult set_personality(Thread& thread, const Syscall& personality) {
  // READ_IMPLIES_EXEC is emulated. The kernel would apply it to our mappings too, and not tell us
  // which of the program's it had made executable.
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
  const RuntimeLock lock(runtime_lock);
  translator.release(freed, WrittenBy::kNone);
  const SyscallResult result = forward(thread, brk);
  if (result.succeeded() && as_word(result.value) == brk.args[0]) replace({freed});
  return result;
}

SyscallResult remap_memory(Thread& thread, const Syscall& mremap) {
  const Range old = pages_of(mremap.args[0], mremap.args[1]);
  const uint64_t size = mremap.args[2];
  const uint64_t flags = mremap.args[3];
  const Range target = (flags & MREMAP_FIXED) != 0 ? pages_of(mremap.args[4], size) : Range{};
  std::unique_lock lock(runtime_lock);
  if (own_memory.overlaps(old) || own_memory.overlaps(target)) return detach_for_overlap(thread);
  const bool replaces_code = vacate(target, false);
  vacate(old, false);
  const bool known = translator.memory().areas().first_in(
                         {old.begin, std::max(old.end, old.begin + 1)}) != nullptr;
  return change_map(thread, mremap, lock, known || replaces_code, [&](uint64_t start) {
    const Range moved = pages_of(start, size);
    translator.probes().follow_move(old, start);
    if (!known) return replace({moved});
    translator.forget(old);
    if (!move_areas(old, moved)) return false;
    const Range left = start == old.begin ? Range{std::min(moved.end, old.end), old.end} : old;
    return (flags & MREMAP_DONTUNMAP) != 0 || left.size() == 0 || replace({left});
  });
}

SyscallResult advise_on_memory(Thread& thread, Syscall madvise) {
  // Allocators do this often and it can be slow, so the lock is not held meanwhile.
  const SyscallResult result = forward(thread, madvise);
  note_advice(pages_of(madvise.args[0], madvise.args[1]), madvise.args[2]);
  return result;
}

// From Linux 6.13 a process may give itself any advice this way. It may give others only harmless
// kinds.
SyscallResult advise_on_process(Thread& thread, const Syscall& process_madvise) {
  const SyscallResult result = forward(thread, process_madvise);
  iovec part = {};
  for (uint64_t at = 0; result.succeeded() && at < process_madvise.args[2] &&
                        read_guest(process_madvise.args[1] + at * sizeof part, part);
       ++at) {
    note_advice(pages_of(address_of(part.iov_base), part.iov_len), process_madvise.args[3]);
  }
  return result;
}

bool adopt_unknown_code(uint64_t address) {
  const UniqueFd maps(sys(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC));
  const RuntimeLock lock(runtime_lock);
  bool adopted = false;
  for_each_mapping(maps, [&](Range part, int protection) {
    if (part.contains(address) && (protection & PROT_EXEC) != 0 &&
        translator.memory().kind_of(address) == PageKind::kNotCode) {
      adopted = replace({pages_of(address, 1), protection, true});
    }
  });
  return adopted;
}

SyscallResult attach_segment(Thread& thread, const Syscall& shmat) {
  shmid_ds segment = {};
  sys(SYS_shmctl, shmat.args[0], IPC_STAT, &segment);
  const Range replaced =
      (shmat.args[2] & SHM_REMAP) != 0 ? pages_of(shmat.args[1], segment.shm_segsz) : Range{};
  std::unique_lock lock(runtime_lock);
  if (own_memory.overlaps(replaced)) return detach_for_overlap(thread);
  return change_map(thread, shmat, lock, vacate(replaced, false), [&](uint64_t start) {
    const int protection = PROT_READ | ((shmat.args[2] & SHM_RDONLY) != 0 ? 0 : PROT_WRITE) |
                           ((shmat.args[2] & SHM_EXEC) != 0 ? PROT_EXEC : 0);
    return replace({pages_of(start, segment.shm_segsz), protection, true});
  });
}

SyscallResult detach_segment(Thread& thread, const Syscall& shmdt) {
  // shmdt does not give the size, so the area is kept until something else is mapped there.
  std::unique_lock lock(runtime_lock);
  return change_map(thread, shmdt, lock, true, [&](uint64_t) {
    const MemoryArea* area = translator.memory().area_at(shmdt.args[0]);
    if (area != nullptr) translator.forget(area->range);
    return true;
  });
}

void forget_all_code() {
  const RuntimeLock lock(runtime_lock);
  translator.flush();
}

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
