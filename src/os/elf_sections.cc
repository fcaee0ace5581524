#include "os/elf_sections.h"

#include <fcntl.h>

#include <memory>

#include "os/descriptor.h"

namespace perfslice {

void for_each_section(const std::string& path,
                      const std::function<void(Elf*, Elf_Scn*, const GElf_Shdr&)>& visit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return;
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) != nullptr) visit(elf.get(), section, header);
  }
}

}  // namespace perfslice
