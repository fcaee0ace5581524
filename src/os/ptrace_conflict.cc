#include "os/ptrace_conflict.h"

#include <fcntl.h>
#include <gelf.h>

#include <cstring>
#include <string_view>

#include "os/descriptor.h"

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
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  Elf* elf = file ? elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr;
  std::string conflict;
  for (Elf_Scn* section = nullptr;
       conflict.empty() && (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type == SHT_STRTAB && names_sanitizer(elf_getdata(section, nullptr))) {
      conflict = "a sanitizer build would fail under it";
    } else if (header.sh_type == SHT_DYNSYM &&
               imports_ptrace(elf, elf_getdata(section, nullptr), header.sh_link)) {
      conflict = "a debugger or tracer would fail under it";
    }
  }
  elf_end(elf);
  return conflict;
}

}  // namespace perfslice
