#include "runtime/loader/own_image.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "runtime/support/own_memory.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

struct ZydisFunction {
  const char* name;
  uint64_t address;
};

#pragma GCC visibility push(hidden)
extern "C" Elf64_Ehdr perfslice_own_header asm("__ehdr_start");  // The linker defines it.
extern "C" uint8_t perfslice_zydis_file, perfslice_zydis_end;
extern "C" ZydisFunction perfslice_zydis_functions[];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC visibility pop

namespace {

constinit OwnRange claimed = {};
constinit Range zydis_code = {};

std::span<const Elf64_Phdr> segments_at(uint64_t base) {
  const auto& header = *pointer_to<Elf64_Ehdr>(base);
  return {pointer_to<Elf64_Phdr>(base + header.e_phoff), header.e_phnum};
}

// 0 if the image has no such entry.
uint64_t dynamic_entry(uint64_t base, int64_t tag) {
  for (const Elf64_Phdr& segment : segments_at(base)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* entry = pointer_to<Elf64_Dyn>(base + segment.p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

std::span<const Elf64_Rela> relocations(uint64_t base, int64_t table, int64_t size) {
  return {pointer_to<Elf64_Rela>(base + dynamic_entry(base, table)),
          dynamic_entry(base, size) / sizeof(Elf64_Rela)};
}

void relocate_relative(uint64_t base) {
  for (const Elf64_Rela& each : relocations(base, DT_RELA, DT_RELASZ)) {
    if (ELF64_R_TYPE(each.r_info) == R_X86_64_RELATIVE)
      *pointer_to<uint64_t>(base + each.r_offset) = base + each.r_addend;
  }
  // The packed form: an address, or a bitmap of the 63 words that follow.
  constexpr int64_t kPackedSize = 35;
  constexpr int64_t kPacked = 36;
  uint64_t* next = nullptr;
  for (const uint64_t word : std::span(pointer_to<uint64_t>(base + dynamic_entry(base, kPacked)),
                                       dynamic_entry(base, kPackedSize) / sizeof(uint64_t))) {
    const bool bitmap = (word & 1) != 0;
    if (!bitmap) next = pointer_to<uint64_t>(base + word);
    for (uint64_t bits = bitmap ? word >> 1 : 1; bits != 0 && next != nullptr; bits &= bits - 1) {
      next[__builtin_ctzll(bits)] += base;
    }
    next += bitmap ? 63 : 1;
  }
}

void trap() { __builtin_trap(); }

// What Zydis gets for a function of libc. It calls the others only if it has a fault.
uint64_t own_function(std::string_view name) {
  if (name == "memcpy" || name == "__memcpy_chk") return address_of(&memcpy);
  if (name == "memmove" || name == "__memmove_chk") return address_of(&memmove);
  if (name == "memset" || name == "__memset_chk") return address_of(&memset);
  if (name == "memcmp") return address_of(&memcmp);
  return name == "strlen" ? address_of(&strlen) : address_of(&trap);
}

void bind_symbols(uint64_t base) {
  const char* names = pointer_to<char>(base + dynamic_entry(base, DT_STRTAB));
  const auto* symbols = pointer_to<Elf64_Sym>(base + dynamic_entry(base, DT_SYMTAB));
  for (const auto table :
       {relocations(base, DT_RELA, DT_RELASZ), relocations(base, DT_JMPREL, DT_PLTRELSZ)}) {
    for (const Elf64_Rela& each : table) {
      if (ELF64_R_SYM(each.r_info) == 0) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(each.r_info)];
      *pointer_to<uint64_t>(base + each.r_offset) =
          each.r_addend + (symbol.st_shndx != SHN_UNDEF ? base + symbol.st_value
                                                        : own_function(names + symbol.st_name));
    }
  }
  // Linkers put the names right after the symbols.
  for (const Elf64_Sym* symbol = symbols; address_of(symbol + 1) <= address_of(names); ++symbol) {
    for (ZydisFunction* wanted = perfslice_zydis_functions; wanted->name != nullptr; ++wanted) {
      if (std::string_view(wanted->name) == names + symbol->st_name)
        wanted->address = base + symbol->st_value;
    }
  }
}

bool protect_code(Range pages) {
  return !failed(sys(SYS_mprotect, pages.begin, pages.size(), PROT_READ | PROT_EXEC));
}

// `pages` must lie in one mapping.
bool replace_with_copy(Range pages, bool code) {
  if (pages.size() == 0) return true;
  const uint64_t copy = reserve_memory(pages.size(), PROT_READ | PROT_WRITE);
  if (copy == 0) return false;
  __builtin_memcpy(pointer_to(copy), pointer_to(pages.begin), pages.size());
  return (!code || protect_code({copy, copy + pages.size()})) &&
         !failed(sys(SYS_mremap, copy, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                     pages.begin));
}

}  // namespace

void relocate_own_image() { relocate_relative(address_of(&perfslice_own_header)); }

bool link_zydis() {
  const uint64_t base = address_of(&perfslice_zydis_file);
  const std::span<const Elf64_Phdr> segments = segments_at(base);
  // From the last to the first, since each may move onto the next.
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
    if (segment->p_type != PT_LOAD) continue;
    const uint64_t begin = base + segment->p_vaddr;
    if (begin + segment->p_memsz > address_of(&perfslice_zydis_end)) return false;
    if (segment->p_vaddr != segment->p_offset)
      __builtin_memmove(pointer_to(begin), pointer_to(base + segment->p_offset), segment->p_filesz);
    __builtin_memset(pointer_to(begin + segment->p_filesz), 0,
                     segment->p_memsz - segment->p_filesz);
    if ((segment->p_flags & PF_X) != 0) zydis_code = pages_of(begin, segment->p_memsz);
  }
  relocate_relative(base);
  bind_symbols(base);
  return protect_code(zydis_code);
}

Range own_image() {
  const uint64_t base = address_of(&perfslice_own_header);
  uint64_t size = 0;
  for (const Elf64_Phdr& segment : segments_at(base)) {
    if (segment.p_type == PT_LOAD) size = segment.p_vaddr + segment.p_memsz;
  }
  return pages_of(base, size);
}

void claim_own_image() { own_memory.add(claimed, own_image()); }

std::span<const uint8_t> own_build_id() {
  const uint64_t base = address_of(&perfslice_own_header);
  for (const Elf64_Phdr& segment : segments_at(base)) {
    const uint64_t end = base + segment.p_vaddr + segment.p_filesz;
    for (uint64_t at = base + segment.p_vaddr; segment.p_type == PT_NOTE && at < end;) {
      const auto& note = *pointer_to<Elf64_Nhdr>(at);
      at += sizeof note + align_up(note.n_namesz, 4);
      if (note.n_type == NT_GNU_BUILD_ID) return {pointer_to(at), note.n_descsz};
      at += align_up(note.n_descsz, 4);
    }
  }
  return {};
}

bool detach_from_own_file() {
  const uint64_t base = address_of(&perfslice_own_header);
  return std::ranges::all_of(segments_at(base), [&](const Elf64_Phdr& segment) {
    if (segment.p_type != PT_LOAD) return true;
    const Range pages = pages_of(base + segment.p_vaddr, segment.p_filesz);
    if (!pages.overlaps(zydis_code)) return replace_with_copy(pages, (segment.p_flags & PF_X) != 0);
    return replace_with_copy({pages.begin, zydis_code.begin}, false) &&
           replace_with_copy(zydis_code, true) &&
           replace_with_copy({zydis_code.end, pages.end}, false);
  });
}

}  // namespace perfslice::runtime
