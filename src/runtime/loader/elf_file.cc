#include "runtime/loader/elf_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "runtime/meter/code_log.h"
#include "runtime/native/patches.h"
#include "runtime/support/guest_memory.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

int protection_of(const Elf64_Phdr& segment) {
  return ((segment.p_flags & (PF_R | PF_X)) != 0 ? PROT_READ : 0) |
         ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
}

bool loaded(const Elf64_Phdr& segment) { return segment.p_type == PT_LOAD && segment.p_memsz != 0; }

}  // namespace

ElfFile::ElfFile(const UniqueFd& file) : file_(file) {
  // A 32-bit file can be shorter than our header.
  const int64_t size = sys(SYS_pread64, file.fd(), &header_, sizeof header_, 0);
  if (size < static_cast<int64_t>(sizeof(Elf32_Ehdr)) ||
      __builtin_memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0) {
    return;
  }
  if (header_.e_machine != EM_X86_64 || header_.e_ident[EI_CLASS] == ELFCLASS32) {
    kind_ = Kind::kOtherArchitecture;
  } else if ((header_.e_type == ET_EXEC || header_.e_type == ET_DYN) &&
             header_.e_phentsize == sizeof(Elf64_Phdr) && header_.e_phnum <= segments_.size() &&
             file.read_at(header_.e_phoff, segments_.data(), segments().size_bytes()) &&
             std::ranges::any_of(segments(), loaded)) {
    kind_ = Kind::kUsable;
  }
}

const Elf64_Phdr* ElfFile::find_segment(uint32_t type) const {
  const auto found = std::ranges::find(segments(), type, &Elf64_Phdr::p_type);
  return found == segments().end() ? nullptr : &*found;
}

uint64_t ElfFile::fixed_begin() const {
  const Elf64_Phdr* first = find_segment(PT_LOAD);
  return header_.e_type == ET_EXEC && first != nullptr ? page_of(first->p_vaddr) : 0;
}

// Chooses the bias. A position-independent file goes where the kernel puts libraries, because that
// is within reach of the code cache.
int ElfFile::reserve(Image& image) const {
  Range span = {~uint64_t{0}, 0};
  uint64_t alignment = kPageSize;
  for (const Elf64_Phdr& segment : segments()) {
    if (!loaded(segment)) continue;
    const Range pages = pages_of(segment.p_vaddr, segment.p_memsz);
    span = {std::min(span.begin, pages.begin), std::max(span.end, pages.end)};
    if (std::has_single_bit(segment.p_align)) alignment = std::max(alignment, segment.p_align);
  }
  image.span = span;
  if (!image.position_independent) return 0;

  const uint64_t room = span.size() + alignment - kPageSize;
  const uint64_t place = reserve_memory(room, PROT_NONE);
  if (place == 0) return ENOMEM;
  sys(SYS_munmap, place, room);
  image.bias = align_up(place - span.begin, alignment);
  image.span = {span.begin + image.bias, span.end + image.bias};
  return 0;
}

int ElfFile::map_segment(const Elf64_Phdr& segment, uint64_t bias, CodeMemory& memory) const {
  const int protection = protection_of(segment);
  const uint64_t start = segment.p_vaddr + bias;
  const Range pages = pages_of(start, segment.p_memsz);
  uint64_t zeroed_from = pages.begin;

  if (segment.p_filesz != 0) {
    const uint64_t file_end = start + segment.p_filesz;
    zeroed_from = page_end(file_end);
    // Two segments may share a page.
    if (site_map.remove(pages)) patches.take_back(pages);
    const int64_t result =
        sys(SYS_mmap, pages.begin, zeroed_from - pages.begin, protection, MAP_PRIVATE | MAP_FIXED,
            file_.fd(), segment.p_offset - (start - pages.begin));
    if (failed(result)) return static_cast<int>(-result);
    if ((protection & PROT_EXEC) != 0) {
      const Range code = {pages.begin, zeroed_from};
      translator.disk().note_mapped(code);
      code_log.add_file(code, file_.fd(), page_of(segment.p_offset));
      patches.add_file(code, protection, file_.fd(), page_of(segment.p_offset));
      if (!translator.probes().map(code, file_.fd(), page_of(segment.p_offset), true))
        return ENOMEM;
    }
    if (segment.p_memsz > segment.p_filesz && (protection & PROT_WRITE) != 0) {
      static constexpr std::array<uint8_t, kPageSize> kZeros = {};
      if (perfslice_guarded_copy(pointer_to(file_end), kZeros.data(), zeroed_from - file_end) !=
          0) {
        return ENOEXEC;
      }
    }
  }
  if (zeroed_from < pages.end &&
      failed(sys(SYS_mmap, zeroed_from, pages.end - zeroed_from, protection,
                 MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0))) {
    return ENOMEM;
  }
  memory.set({pages, protection});
  return 0;
}

int ElfFile::map(CodeMemory& memory, Image& image) const {
  image = {.header_count = header_.e_phnum, .position_independent = header_.e_type == ET_DYN};
  if (const int error = reserve(image)) return error;

  // Segments may share a page with each other, but with nothing else.
  uint64_t claimed = 0;
  for (const Elf64_Phdr& segment : segments()) {
    if (!loaded(segment)) continue;
    if (segment.p_filesz > segment.p_memsz) return ENOEXEC;
    Range pages = pages_of(segment.p_vaddr + image.bias, segment.p_memsz);
    pages.begin = std::max(pages.begin, claimed);
    if (pages.begin < pages.end &&
        reserve_memory(pages.size(), PROT_NONE, pages.begin, MAP_FIXED_NOREPLACE) != pages.begin) {
      return ENOMEM;
    }
    claimed = std::max(claimed, pages.end);
    if (const int error = map_segment(segment, image.bias, memory)) return error;
    if (header_.e_phoff - segment.p_offset < segment.p_filesz) {
      image.headers = header_.e_phoff - segment.p_offset + segment.p_vaddr + image.bias;
    }
  }
  image.entry = header_.e_entry + image.bias;
  const Elf64_Phdr* stack = find_segment(PT_GNU_STACK);
  image.executable_stack = stack != nullptr && (stack->p_flags & PF_X) != 0;
  return 0;
}

}  // namespace perfslice::runtime
