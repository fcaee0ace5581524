#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perfslice {

// One x86-64 instruction, in Intel syntax because Zydis's AT&T syntax omits the star of indirect
// branches. A build for another CPU gives the bytes in hex.
std::string disassemble(uint64_t address, std::string_view code);

// "openat"; empty if libseccomp does not know the call.
std::string_view x86_call_name(uint64_t number);

}  // namespace perfslice
