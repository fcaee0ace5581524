#include "os/ptrace_conflict.h"

#include <cstring>
#include <string_view>

#include "os/elf_sections.h"

namespace perfslice {
namespace {

// The ends of __asan_init and its like, and of the library that needs no such call.
bool names_sanitizer(const Elf_Data* strings) {
  using namespace std::string_view_literals;
  const auto has = [&](std::string_view name) {
    return memmem(strings->d_buf, strings->d_size, name.data(), name.size()) != nullptr;
  };
  return strings != nullptr && strings->d_buf != nullptr &&
         (has("san_init\0"sv) || has("liblsan.so"));
}

bool imports_ptrace(Elf* elf, Elf_Data* symbols, size_t names) {
  GElf_Sym symbol{};
  for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
    const char* name =
        symbol.st_shndx == SHN_UNDEF ? elf_strptr(elf, names, symbol.st_name) : nullptr;
    if (name != nullptr && std::strcmp(name, "ptrace") == 0) return true;
  }
  return false;
}

}  // namespace

std::string ptrace_conflict(const std::string& path) {
  std::string conflict;
  for_each_section(path, [&](Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
    if (!conflict.empty()) return;
    if (header.sh_type == SHT_STRTAB && names_sanitizer(elf_getdata(section, nullptr))) {
      conflict = "a sanitizer build would fail under it";
    } else if (header.sh_type == SHT_DYNSYM &&
               imports_ptrace(elf, elf_getdata(section, nullptr), header.sh_link)) {
      conflict = "a debugger or tracer would fail under it";
    }
  });
  return conflict;
}

}  // namespace perfslice
