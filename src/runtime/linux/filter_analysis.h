#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>

namespace perfslice::runtime {

// Whether a seccomp filter that the kernel has accepted lets this x86-64 system call through,
// whatever its arguments. In doubt it says no.
bool always_allows(std::span<const sock_filter> filter, uint32_t number);

}  // namespace perfslice::runtime
