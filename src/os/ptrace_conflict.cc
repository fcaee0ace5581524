#include "os/ptrace_conflict.h"

#include <cstring>
#include <string_view>

#include "os/descriptor.h"
#include "os/elf_sections.h"

namespace perfslice {
namespace {

using namespace std::string_view_literals;

bool names_any(const std::string& path, std::initializer_list<std::string_view> names) {
  bool found = false;
  for_each_section(path, [&](Elf* /*elf*/, Elf_Scn* section, const GElf_Shdr& header) {
    const Elf_Data* strings =
        !found && header.sh_type == SHT_STRTAB ? elf_getdata(section, nullptr) : nullptr;
    if (strings == nullptr || strings->d_buf == nullptr) return;
    for (const std::string_view name : names) {
      found |= memmem(strings->d_buf, strings->d_size, name.data(), name.size()) != nullptr;
    }
  });
  return found;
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
  // The ends of __asan_init and its like, and the library that needs no such call.
  if (names_any(path, {"san_init\0"sv, "liblsan.so"})) {
    return "a sanitizer build would fail under it";
  }
  return calls_ptrace(path) ? "a debugger or tracer would fail under it" : "";
}

bool checks_for_leaks(const std::string& path, const std::string& environment_file) {
  constexpr size_t kLargestEnvironment = size_t{1} << 21;
  if (!names_any(path, {"asan_init\0"sv, "lsan_init\0"sv, "liblsan.so"})) return false;
  const std::string environment = read_file(environment_file, kLargestEnvironment).value_or("");
  return environment.find("detect_leaks=0") == std::string::npos &&
         environment.find("detect_leaks=false") == std::string::npos;
}

bool calls_ptrace(const std::string& path) {
  bool found = false;
  for_each_section(path, [&](Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
    found |= header.sh_type == SHT_DYNSYM &&
             imports_ptrace(elf, elf_getdata(section, nullptr), header.sh_link);
  });
  return found;
}

}  // namespace perfslice
