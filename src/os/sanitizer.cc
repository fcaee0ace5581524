#include "os/sanitizer.h"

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

}  // namespace

bool has_sanitizer(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  Elf* elf = file ? elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr;
  bool found = false;
  for (Elf_Scn* section = nullptr; !found && (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    found = gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_STRTAB &&
            names_sanitizer(elf_getdata(section, nullptr));
  }
  elf_end(elf);
  return found;
}

}  // namespace perfslice
