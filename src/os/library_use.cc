#include "os/library_use.h"

#include <string_view>

#include "os/elf_sections.h"

namespace perfslice {

bool links_with_library(const std::string& path) {
  bool found = false;
  for_each_section(path, [&](Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type != SHT_DYNAMIC) return;
    GElf_Dyn entry{};
    for (int at = 0; gelf_getdyn(elf_getdata(section, nullptr), at, &entry) != nullptr; ++at) {
      const char* name =
          entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr;
      found |= name != nullptr && std::string_view(name).starts_with("libperfslice.so");
    }
  });
  return found;
}

}  // namespace perfslice
