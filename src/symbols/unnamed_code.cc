#include "symbols/unnamed_code.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#endif

namespace perfslice {
namespace {

struct Section {
  GElf_Shdr header;
  std::string_view name;
  Elf_Data* data;

  std::string_view bytes() const { return {static_cast<const char*>(data->d_buf), data->d_size}; }
  bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
};

std::vector<Section> sections_of(Elf* elf) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  std::vector<Section> sections;
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf, each)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(each, &header) == nullptr || (header.sh_flags & SHF_ALLOC) == 0) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    Elf_Data* data = elf_getdata(each, nullptr);
    if (name != nullptr && data != nullptr && data->d_buf != nullptr)
      sections.push_back({header, name, data});
  }
  return sections;
}

int64_t int32_in(const void* bytes) {
  int32_t value = 0;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// The symbol in sorted `symbols` that holds the offset, or null.
const Symbol* holder_of(const std::vector<Symbol>& symbols, uint64_t offset) {
  const auto after = std::ranges::upper_bound(symbols, offset, {}, &Symbol::offset);
  return after != symbols.begin() && offset - after[-1].offset < after[-1].size ? &after[-1]
                                                                                : nullptr;
}

void merge_new(std::vector<Symbol> found, std::vector<Symbol>& symbols) {
  std::erase_if(found,
                [&](const Symbol& each) { return holder_of(symbols, each.offset) != nullptr; });
  std::ranges::move(found, std::back_inserter(symbols));
  std::ranges::stable_sort(symbols, {}, &Symbol::offset);
}

// By address, the name of the function that each slot of the GOT is for.
std::map<uint64_t, std::string> slot_names(const CodeSegments& code,
                                           const std::vector<Section>& sections,
                                           const std::vector<Symbol>& symbols) {
  std::map<uint64_t, std::string> names;
  for (const Section& section : sections) {
    if (section.header.sh_type != SHT_RELA) continue;
    Elf_Scn* table = elf_getscn(code.elf(), section.header.sh_link);
    GElf_Shdr table_header = {};
    gelf_getshdr(table, &table_header);
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(section.data, index, &relocation) != nullptr; ++index) {
      GElf_Sym symbol;
      const auto number = static_cast<int>(GELF_R_SYM(relocation.r_info));
      const uint64_t type = GELF_R_TYPE(relocation.r_info);
      if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        const Symbol* resolver =
            holder_of(symbols, code.offset_of(relocation.r_addend).value_or(0));
        if (resolver != nullptr) names[relocation.r_offset] = resolver->name;
      } else if (number != 0 &&
                 gelf_getsym(elf_getdata(table, nullptr), number, &symbol) != nullptr) {
        const char* name = elf_strptr(code.elf(), table_header.sh_link, symbol.st_name);
        if (name != nullptr) names[relocation.r_offset] = name;
      }
    }
  }
  return names;
}

// The slot that the PLT entry at `address` jumps through, or 0.
uint64_t slot_of(std::string_view entry, uint64_t address, uint16_t machine) {
  if (machine == EM_AARCH64) {
    if (entry.size() < 8) return 0;
    // adrp x16, PAGE; ldr x17, [x16, OFFSET]
    const auto page = static_cast<uint32_t>(int32_in(entry.data()));
    const auto load = static_cast<uint32_t>(int32_in(entry.data() + 4));
    const int64_t pages = static_cast<int32_t>((page >> 5 << 2 | (page >> 29 & 3)) << 11) >> 11;
    return (address & ~uint64_t{0xfff}) + pages * 0x1000 + uint64_t{load >> 10 & 0xfff} * 8;
  }
  // jmp [rip + DISPLACEMENT], perhaps after an endbr64 and a prefix.
  const size_t jump = entry.find("\xff\x25");
  if (jump > 5 || jump + 6 > entry.size()) return 0;
  return address + jump + 6 + int32_in(entry.data() + jump + 2);
}

std::vector<Symbol> stubs_of(const CodeSegments& code, const std::vector<Section>& sections,
                             const std::vector<Symbol>& symbols) {
  GElf_Ehdr header = {};
  gelf_getehdr(code.elf(), &header);
  const std::map<uint64_t, std::string> names = slot_names(code, sections, symbols);
  std::vector<Symbol> stubs;
  for (const Section& section : sections) {
    if (!section.is_code() || !(section.name.starts_with(".plt") || section.name == ".iplt"))
      continue;
    const std::string_view bytes = section.bytes();
    const size_t size =
        bytes.starts_with("\xff\x25") && bytes.substr(0, 8).ends_with("\x66\x90") ? 8 : 16;
    for (size_t at = 0; at < bytes.size(); at += size) {
      const auto name = names.find(
          slot_of(bytes.substr(at, size), section.header.sh_addr + at, header.e_machine));
      stubs.push_back({section.header.sh_offset + at, size,
                       name != names.end() ? name->second + kStubSuffix : kSharedStub});
    }
  }
  return stubs;
}

// Compilers give an FDE's range as two 32-bit numbers, of which the first is relative to itself.
bool has_usual_ranges(const Dwarf_CIE& entry) {
  constexpr uint8_t kUsual = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
  const std::string_view letters = entry.augmentation;
  const size_t from_end = letters.size() - letters.find('R') - (letters.ends_with('S') ? 1 : 0);
  return letters.find('R') != std::string_view::npos && from_end == 1 &&
         entry.augmentation_data_size != 0 &&
         entry.augmentation_data[entry.augmentation_data_size - 1] == kUsual;
}

std::vector<Symbol> frames_of(const CodeSegments& code, const std::vector<Section>& sections) {
  const auto section = std::ranges::find(sections, ".eh_frame", &Section::name);
  if (section == sections.end()) return {};
  const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(code.elf(), nullptr));
  std::map<Dwarf_Off, bool> usual;
  std::vector<Symbol> frames;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0;
       dwarf_next_cfi(identity, section->data, true, at, &next, &entry) == 0; at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      usual[at] = has_usual_ranges(entry.cie);
    } else if (usual[entry.fde.CIE_pointer] && entry.fde.end - entry.fde.start >= 8) {
      const uint64_t field = section->header.sh_addr +
                             (entry.fde.start - static_cast<const uint8_t*>(section->data->d_buf));
      const std::optional<uint64_t> offset = code.offset_of(field + int32_in(entry.fde.start));
      const int64_t size = int32_in(entry.fde.start + 4);
      if (offset && size > 0) frames.push_back({*offset, static_cast<uint64_t>(size)});
    }
  }
  return frames;
}

// Appends what some x86-64 code calls directly or takes the address of, as offsets like `offset`.
void add_call_targets([[maybe_unused]] std::string_view bytes, [[maybe_unused]] uint64_t offset,
                      [[maybe_unused]] std::vector<uint64_t>& targets) {
#ifdef __x86_64__
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  for (size_t at = 0; at < bytes.size();) {
    ZydisDecodedInstruction instruction;
    const bool valid = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &bytes[at],
                                                                  bytes.size() - at, &instruction));
    at += valid ? instruction.length : 1;
    const bool calls = instruction.mnemonic == ZYDIS_MNEMONIC_CALL && instruction.opcode == 0xe8;
    const bool points = instruction.mnemonic == ZYDIS_MNEMONIC_LEA &&
                        instruction.raw.modrm.mod == 0 && instruction.raw.modrm.rm == 5;
    if (valid && (calls || points)) {
      targets.push_back(offset + at + int32_in(&bytes[at - 4]));
    }
  }
#endif
}

// Cuts the code that nothing else covers at the targets of calls.
std::vector<Symbol> called_code(const std::vector<Section>& sections,
                                const std::vector<Symbol>& symbols) {
  constexpr uint64_t kLongestPadding = 63;
  std::vector<Symbol> gaps;
  std::vector<uint64_t> targets;
  for (const Section& section : sections) {
    if (!section.is_code()) continue;
    const uint64_t first = section.header.sh_offset;
    const uint64_t end = first + section.data->d_size;
    uint64_t uncovered = 0;
    const size_t first_gap = gaps.size();
    auto next = std::ranges::lower_bound(symbols, first, {}, &Symbol::offset);
    for (uint64_t at = first; at < end; at = std::max(at, next->offset + next->size), ++next) {
      const uint64_t gap_end = next != symbols.end() ? std::clamp(next->offset, at, end) : end;
      if (gap_end - at > kLongestPadding || (at == first && gap_end == end)) {
        gaps.push_back({at, gap_end - at});
        uncovered += gap_end - at;
      }
      if (gap_end == end) break;
    }
    // Decoding all of a large binary for a few gaps would take too long.
    const std::vector<Symbol> whole = {{first, end - first}};
    for (const Symbol& part : uncovered > (end - first) / 8
                                  ? std::span(whole)
                                  : std::span(std::as_const(gaps)).subspan(first_gap)) {
      add_call_targets(section.bytes().substr(part.offset - first, part.size), part.offset,
                       targets);
    }
  }
  std::ranges::sort(targets);
  std::vector<Symbol> pieces;
  for (const Symbol& gap : gaps) {
    for (uint64_t at = gap.offset, end = at + gap.size; at != end; at += pieces.back().size) {
      const auto target = std::ranges::upper_bound(targets, at);
      pieces.push_back({at, (target != targets.end() ? std::min(*target, end) : end) - at});
    }
  }
  return pieces;
}

}  // namespace

CodeSegments::CodeSegments(Elf* elf, uint64_t bias) : elf_(elf), bias_(bias) {
  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(elf, index, &header) != nullptr; ++index) {
    if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0) {
      segments_.push_back({header.p_offset, header.p_filesz, header.p_vaddr});
    }
  }
}

std::optional<uint64_t> CodeSegments::offset_of(uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (address - segment.address < segment.size) return address - segment.address + segment.offset;
  }
  return std::nullopt;
}

std::optional<uint64_t> CodeSegments::address_of(uint64_t offset) const {
  for (const Segment& segment : segments_) {
    if (offset - segment.offset < segment.size) return offset - segment.offset + segment.address;
  }
  return std::nullopt;
}

void add_unnamed_code(const CodeSegments& code, std::vector<Symbol>& symbols) {
  const std::vector<Section> sections = sections_of(code.elf());
  merge_new(stubs_of(code, sections, symbols), symbols);
  merge_new(frames_of(code, sections), symbols);
  merge_new(called_code(sections, symbols), symbols);
}

}  // namespace perfslice
