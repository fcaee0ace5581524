#pragma once

#include <cstdint>
#include <string>

namespace perfslice::test {

// Assembly source for a program of random instructions that always ends. It needs no libc and works
// at any address. It writes to stdout all that it could have changed: registers and flags as they
// were along the way and in each fault's context, its data, and its stack, dead parts included.
std::string random_program(uint32_t seed);

}  // namespace perfslice::test
