#pragma once

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "wire/host_call.h"

// For --reproducible. The vDSO's code takes paths that depend on the time, and its getrandom keeps
// a state that the kernel reseeds. Every engine replaces those functions alike, with system calls.
// They stand between markers, so the engines that count instructions count only the `ret`.
namespace perfslice::wire {

namespace steady_vdso {

struct Function {
  std::string_view name;
  uint32_t system_call;  // On x86-64.
};

inline constexpr uint32_t kGetRandom = 318;
inline constexpr std::array<Function, 6> kFunctions = {{{"clock_gettime", 228},
                                                        {"gettimeofday", 96},
                                                        {"time", 201},
                                                        {"clock_getres", 229},
                                                        {"getcpu", 309},
                                                        {"getrandom", kGetRandom}}};
inline constexpr size_t kStubBytes = 80;

// With a state size of -1, getrandom only describes the memory that it wants for a state.
inline constexpr auto kDescribeState =
    std::to_array<uint8_t>({0x49, 0x83, 0xf8, 0xff,           // cmp r8, -1
                            0x75, 34,                         // jne past this
                            0x48, 0x89, 0xcf,                 // mov rdi, rcx
                            0x6a, 16,   0x59,                 // push 16; pop rcx
                            0x31, 0xc0, 0xf3, 0xab,           // xor eax, eax; rep stosd
                            0xc7, 0x47, 0xc0, 144,  0, 0, 0,  // its size
                            0xc7, 0x47, 0xc4, 3,    0, 0, 0,  // PROT_READ | PROT_WRITE
                            0xc7, 0x47, 0xc8, 0x28, 0, 0, 0,  // MAP_DROPPABLE | MAP_ANONYMOUS
                            0xc3, 0x90, 0x90});

inline void write_stub(uint8_t* at, uint32_t system_call) {
  const auto words = [&](std::initializer_list<uint32_t> values) {
    for (const uint32_t value : values) {
      for (int shift = 0; shift < 32; shift += 8) *at++ = static_cast<uint8_t>(value >> shift);
    }
  };
  if (system_call == kGetRandom) at = std::ranges::copy(kDescribeState, at).out;
  words({kMarkerOpcode, kMarkerEnter});
  *at++ = 0xb8;  // mov eax
  words({system_call});
  *at++ = 0x0f;  // syscall
  *at++ = 0x05;
  words({kMarkerOpcode, kMarkerLeave});
  *at = 0xc3;
}

}  // namespace steady_vdso

// The bytes of the vDSO that has this header. Its section headers come last.
inline size_t vdso_size(const Elf64_Ehdr& header) {
  return header.e_shoff + size_t{header.e_shnum} * sizeof(Elf64_Shdr);
}

// Changes a copy of the vDSO, in which addresses are offsets. The stubs go at the start of its
// code, all of which they replace but for the entry to SGX enclaves, which comes last.
inline void make_vdso_steady(uint8_t* image) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  const std::span sections(reinterpret_cast<Elf64_Shdr*>(image + header.e_shoff), header.e_shnum);
  const auto table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  const auto code = std::ranges::find_if(
      sections, [](const Elf64_Shdr& section) { return (section.sh_flags & SHF_EXECINSTR) != 0; });
  if (table == sections.end() || code == sections.end()) return;

  const auto* names = reinterpret_cast<const char*>(image + sections[table->sh_link].sh_offset);
  for (Elf64_Sym& symbol : std::span(reinterpret_cast<Elf64_Sym*>(image + table->sh_offset),
                                     table->sh_size / sizeof(Elf64_Sym))) {
    constexpr std::string_view kPrefix = "__vdso_";
    std::string_view name = names + symbol.st_name;
    if (name.starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
    const auto* function =
        std::ranges::find(steady_vdso::kFunctions, name, &steady_vdso::Function::name);
    if (function == steady_vdso::kFunctions.end()) continue;
    const size_t offset = (function - steady_vdso::kFunctions.begin()) * steady_vdso::kStubBytes;
    steady_vdso::write_stub(image + code->sh_offset + offset, function->system_call);
    symbol.st_value = code->sh_addr + offset;
    symbol.st_size = steady_vdso::kStubBytes;
  }
}

}  // namespace perfslice::wire
