#include "os/library_use.h"

#include <fcntl.h>
#include <gelf.h>

#include <string_view>

#include "os/descriptor.h"

namespace perfslice {

bool links_with_library(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  Elf* elf = file ? elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr;
  bool found = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry{};
    for (int at = 0; gelf_getdyn(elf_getdata(section, nullptr), at, &entry) != nullptr; ++at) {
      const char* name =
          entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr;
      found |= name != nullptr && std::string_view(name).starts_with("libperfslice.so");
    }
  }
  elf_end(elf);
  return found;
}

}  // namespace perfslice
