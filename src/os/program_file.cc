#include "os/program_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <sstream>
#include <string_view>

#include "os/descriptor.h"

namespace perfslice {
namespace {

// Visits none if the file cannot be read, or is not ELF.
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

using namespace std::string_view_literals;

bool holds(Elf_Scn* section, std::string_view text) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  return data != nullptr && data->d_buf != nullptr &&
         memmem(data->d_buf, data->d_size, text.data(), text.size()) != nullptr;
}

bool names_any(const std::string& path, std::initializer_list<std::string_view> names) {
  bool found = false;
  for_each_section(path, [&](Elf* /*elf*/, Elf_Scn* section, const GElf_Shdr& header) {
    for (const std::string_view name : names) {
      found = found || (header.sh_type == SHT_STRTAB && holds(section, name));
    }
  });
  return found;
}

// A stripped program with a sanitizer linked in has no names, but starts it from .preinit_array,
// which hardly any other program has. Only then is it worth reading all its data.
bool has_stripped_leak_check(const std::string& path) {
  constexpr std::string_view kMessage = "LeakSanitizer has encountered a fatal error";
  bool starts_early = false;
  for_each_section(path, [&](Elf* /*elf*/, Elf_Scn* /*section*/, const GElf_Shdr& header) {
    starts_early |= header.sh_type == SHT_PREINIT_ARRAY;
  });
  if (!starts_early) return false;
  bool found = false;
  for_each_section(path, [&](Elf* /*elf*/, Elf_Scn* section, const GElf_Shdr& header) {
    const bool is_constant =
        header.sh_type == SHT_PROGBITS &&
        (header.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC;
    found = found || (is_constant && holds(section, kMessage));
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

std::string listing_of(std::string program, std::string interpreter) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDERR_FILENO);
  std::string option = "--list";
  const std::array<char*, 4> argv = {interpreter.data(), option.data(), program.data(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};

  writing.reset();
  std::string listing;
  std::array<char, 4096> part = {};
  for (ssize_t size = 0;
       (size = TEMP_FAILURE_RETRY(read(reading.get(), part.data(), part.size()))) > 0;) {
    listing.append(part.data(), size);
  }
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return listing;
}

}  // namespace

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

std::string ptrace_conflict(const std::string& path) {
  // The ends of __asan_init and its like, and the library that needs no such call.
  if (names_any(path, {"san_init\0"sv, "liblsan.so"}) || has_stripped_leak_check(path)) {
    return "a sanitizer build would fail under it";
  }
  return calls_ptrace(path) ? "a debugger or tracer would fail under it" : "";
}

bool checks_for_leaks(const std::string& path, const std::string& environment_file) {
  constexpr size_t kLargestEnvironment = size_t{1} << 21;
  if (!names_any(path, {"asan_init\0"sv, "lsan_init\0"sv, "liblsan.so"}) &&
      !has_stripped_leak_check(path)) {
    return false;
  }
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

std::vector<std::string> libraries_of(const std::string& program, const std::string& interpreter) {
  std::vector<std::string> paths;
  std::istringstream lines(listing_of(program, interpreter));
  // "\tNAME => PATH (0xADDRESS)", or "\tPATH (0xADDRESS)".
  for (std::string line; std::getline(lines, line);) {
    const size_t arrow = line.find(" => ");
    const size_t begin = arrow == std::string::npos ? 1 : arrow + 4;
    const size_t end = line.rfind(" (0x");
    if (end != std::string::npos && end > begin) paths.push_back(line.substr(begin, end - begin));
  }
  return paths;
}

}  // namespace perfslice
