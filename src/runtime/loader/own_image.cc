#include "runtime/loader/own_image.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/support/cpu.h"
#include "runtime/support/library_call.h"
#include "runtime/support/own_memory.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

namespace {

// The runtime's executable comes first, then its libraries.
constinit std::array<OwnRange, 24> image_parts = {};
constinit size_t image_part_count = 0;

std::span<const Elf64_Phdr> segments_at(uint64_t base) {
  const auto& header = *pointer_to<Elf64_Ehdr>(base);
  return {pointer_to<Elf64_Phdr>(base + header.e_phoff), header.e_phnum};
}

void claim(Range range) {
  range = own_memory.first_gap_in(range);
  if (range.size() != 0 && image_part_count < image_parts.size()) {
    own_memory.add(image_parts[image_part_count++], range);
  }
}

}  // namespace

void claim_own_image() {
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    if (library != _r_debug.r_map && library->l_name[0] != '/') continue;  // The vDSO.
    uint64_t size = 0;
    for (const Elf64_Phdr& segment : segments_at(library->l_addr)) {
      if (segment.p_type == PT_LOAD) size = segment.p_vaddr + segment.p_memsz;
    }
    claim(pages_of(library->l_addr, size));
  }
  // What ld.so has allocated: its list of libraries, and the thread's storage.
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    claim(pages_of(address_of(library), sizeof *library));
    if (library->l_name[0] == '/') claim(pages_of(address_of(library->l_name), 1));
  }
  constexpr uint64_t kStorageUsed = 256;
  claim(pages_of(read_fs_base() - kStorageUsed, 2 * kStorageUsed));
}

void unmap_own_libraries() {
  for (const OwnRange& part : std::span(image_parts).first(image_part_count).subspan(1)) {
    unmap_pages(part.range);
  }
}

bool detach_from_own_file() {
  const uint64_t base = image_parts[0].range.begin;
  return std::ranges::all_of(segments_at(base), [&](const Elf64_Phdr& segment) {
    if (segment.p_type != PT_LOAD) return true;
    const Range pages = pages_of(base + segment.p_vaddr, segment.p_filesz);
    const uint64_t copy = reserve_memory(pages.size(), PROT_READ | PROT_WRITE);
    if (copy == 0) return false;
    __builtin_memcpy(pointer_to(copy), pointer_to(pages.begin), pages.size());
    const bool code = (segment.p_flags & PF_X) != 0;
    return !(code && failed(sys(SYS_mprotect, copy, pages.size(), PROT_READ | PROT_EXEC))) &&
           !failed(sys(SYS_mremap, copy, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                       pages.begin));
  });
}

void unregister_own_libc() {
  LibraryCall::remember_thread_storage();
  if (__rseq_size != 0) {
    constexpr unsigned kLeastRegistered = 32;
    sys(SYS_rseq, read_fs_base() + __rseq_offset, std::max(__rseq_size, kLeastRegistered),
        RSEQ_FLAG_UNREGISTER, RSEQ_SIG);
  }
  constexpr size_t kRobustListHeadSize = 24;
  sys(SYS_set_robust_list, nullptr, kRobustListHeadSize);
  sys(SYS_set_tid_address, nullptr);
}

bool own_libraries_reachable() {
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    if (library->l_name[0] == '/' && failed(sys(SYS_faccessat, AT_FDCWD, library->l_name, R_OK))) {
      return false;
    }
  }
  return true;
}

}  // namespace perfslice::runtime
