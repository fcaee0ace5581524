#pragma once

#include <gelf.h>

#include <functional>
#include <string>

namespace perfslice {

// Visits none if the file cannot be read, or is not ELF.
void for_each_section(const std::string& path,
                      const std::function<void(Elf*, Elf_Scn*, const GElf_Shdr&)>& visit);

}  // namespace perfslice
