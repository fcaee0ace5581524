#include "symbols/binary.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace perfslice {
namespace {

const Dwfl_Callbacks kStandardSearch = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                        .section_address = dwfl_offline_section_address};

// Our own vDSO is the same as that of any process on this kernel. Returns a descriptor, or -1.
int copy_of_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  const int fd = header != nullptr ? memfd_create("vdso", MFD_CLOEXEC) : -1;
  if (fd < 0) return -1;
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  if (std::cmp_equal(write(fd, header, size), size)) return fd;
  close(fd);
  return -1;
}

}  // namespace

struct Binary::Candidate {
  Symbol symbol;  // A label in assembly code has size 0.
  uint64_t section_end;
  bool is_local;
  bool is_resolver;

  // Among aliases, the public name wins: "malloc" over "__libc_malloc".
  auto rank() const {
    return std::tuple(symbol.offset, symbol.size == 0, symbol.name.find_first_not_of('_'), is_local,
                      symbol.name.size(), std::string_view(symbol.name));
  }
};

// A label extends to the next symbol, and is dropped if it lies within a function.
std::vector<Symbol> Binary::resolve(std::vector<Candidate> candidates) {
  std::ranges::sort(candidates, {}, &Candidate::rank);
  const auto are_aliases = [](const Candidate& left, const Candidate& right) {
    return left.symbol.offset == right.symbol.offset;
  };
  candidates.erase(std::unique(candidates.begin(), candidates.end(), are_aliases),
                   candidates.end());

  std::vector<Symbol> symbols;
  uint64_t covered = 0;
  for (size_t index = 0; index < candidates.size(); ++index) {
    Symbol& symbol = candidates[index].symbol;
    if (symbol.size == 0) {
      uint64_t end = candidates[index].section_end;
      if (index + 1 < candidates.size()) end = std::min(end, candidates[index + 1].symbol.offset);
      if (symbol.offset < covered || end <= symbol.offset) continue;
      symbol.size = end - symbol.offset;
    }
    covered = std::max(covered, symbol.offset + symbol.size);
    symbols.push_back(std::move(symbol));
  }
  return symbols;
}

Binary::Binary() : session_(dwfl_begin(&kStandardSearch), dwfl_end) {}

std::optional<Binary> Binary::open(const std::string& path) {
  struct stat info {};
  const bool is_file =
      path.starts_with('/') && stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
  const int fd = is_file         ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC)
                 : path == kVdso ? copy_of_vdso()
                                 : -1;
  if (fd < 0) return std::nullopt;
  Binary binary;
  // The module owns the descriptor, if there is one.
  binary.module_ = dwfl_report_elf(binary.session_.get(), "", path.c_str(), fd, 0, true);
  if (binary.module_ == nullptr) {
    close(fd);
    return std::nullopt;
  }
  dwfl_report_end(binary.session_.get(), nullptr, nullptr);
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(binary.module_, &bias);
  binary.segments_ = CodeSegments(elf, bias);

  const unsigned char* id = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(binary.module_, &id, &address);
  for (int at = 0; at < length; ++at) binary.identity_ += fmt::format("{:02x}", id[at]);
  if (length <= 0) {
    binary.identity_ =
        fmt::format("{}@{}.{:09}", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
  }
  return binary;
}

// Callers index this list themselves, since libdw's search by address is linear.
std::vector<Symbol> Binary::functions() const {
  std::vector<Symbol> symbols = resolve(candidates());
  add_unnamed_code(segments_, symbols);
  return symbols;
}

std::vector<Binary::EntryPoint> Binary::entry_points() const {
  std::vector<EntryPoint> points;
  const std::vector<Symbol> sized = resolve(candidates());
  for (Candidate& each : candidates()) {
    const auto same = std::ranges::lower_bound(sized, each.symbol.offset, {}, &Symbol::offset);
    if (same != sized.end() && same->offset == each.symbol.offset) each.symbol.size = same->size;
    points.push_back({std::move(each.symbol), each.is_resolver});
  }
  return points;
}

std::string Binary::interpreter() const {
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module_, &bias);
  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(elf, index, &header) != nullptr; ++index) {
    if (header.p_type != PT_INTERP) continue;
    const Elf_Data* data = elf_getdata_rawchunk(elf, static_cast<int64_t>(header.p_offset),
                                                header.p_filesz, ELF_T_BYTE);
    if (data == nullptr) break;
    const std::string_view text(static_cast<const char*>(data->d_buf), data->d_size);
    return std::string(text.substr(0, text.find('\0')));
  }
  return {};
}

std::vector<Binary::Candidate> Binary::candidates() const {
  std::vector<Candidate> candidates;
  const int count = dwfl_module_getsymtab(module_);
  for (int index = 0; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    GElf_Word section_index = 0;
    Elf* elf = nullptr;
    const char* name =
        dwfl_module_getsym_info(module_, index, &symbol, &address, &section_index, &elf, nullptr);
    // Arm marks code and data with symbols like $x.
    if (name == nullptr || name[0] == '\0' || name[0] == '$') continue;
    const int type = GELF_ST_TYPE(symbol.st_info);
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        gelf_getshdr(elf_getscn(elf, section_index), &section) == nullptr ||
        (section.sh_flags & SHF_EXECINSTR) == 0) {
      continue;
    }
    const std::optional<uint64_t> offset = segments_.offset_of(address - segments_.bias());
    if (!offset) continue;
    const std::string_view versioned = name;
    Candidate& candidate = candidates.emplace_back();
    candidate.symbol = {*offset, symbol.st_size,
                        std::string(versioned.substr(0, versioned.find('@')))};
    candidate.section_end = *offset + (section.sh_addr + section.sh_size - symbol.st_value);
    candidate.is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
    candidate.is_resolver = type == STT_GNU_IFUNC;
  }
  return candidates;
}

SourcePlace Binary::source_at(uint64_t offset) {
  if (!sources_) {
    Dwarf_Addr bias = 0;
    Dwarf* dwarf = dwfl_module_getdwarf(module_, &bias);
    sources_.emplace(dwarf, segments_.bias() - bias);
  }
  const std::optional<uint64_t> address = segments_.address_of(offset);
  return address ? sources_->at(*address) : SourcePlace();
}

std::string_view Binary::code_at(uint64_t offset) const {
  size_t size = 0;
  const char* file = elf_rawfile(segments_.elf(), &size);
  return offset < size ? std::string_view(file + offset, size - offset) : "";
}

std::string Identities::of(const std::string& path) {
  struct stat info {};
  if (path != kVdso && stat(path.c_str(), &info) != 0) return "";
  const auto [found, is_new] =
      known_.try_emplace({info.st_dev, info.st_ino, info.st_ctim.tv_sec, info.st_ctim.tv_nsec});
  if (is_new) {
    if (const std::optional<Binary> binary = Binary::open(path)) found->second = binary->identity();
  }
  return found->second;
}

bool same_identity(std::string_view recorded, std::string_view present) {
  return recorded.starts_with(present) &&
         recorded.find_first_not_of('0', present.size()) == std::string_view::npos;
}

}  // namespace perfslice
