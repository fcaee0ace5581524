#pragma once

#include <string>

namespace perfslice {

// Whether `path` is built with a sanitizer. Their leak check uses ptrace, and fails under a tracer.
bool has_sanitizer(const std::string& path);

}  // namespace perfslice
