// The runtime is a static executable without libc, so that it starts fast, and in any chroot or
// container. Distributions have Zydis only as a shared library. So the runtime holds a copy of that
// file, and links it by itself.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/support/address.h"

namespace perfslice::runtime {

// Call it before any pointer in the runtime's data is used.
void relocate_own_image();
// Makes the functions of Zydis callable. Returns false if the kernel refuses.
bool link_zydis();

Range own_image();
void claim_own_image();  // Adds it to `own_memory`.
// The linker's hash of the whole runtime.
std::span<const uint8_t> own_build_id();
// Replaces the mappings of the runtime's file with anonymous copies. No other thread may be busy.
bool detach_from_own_file();

}  // namespace perfslice::runtime
