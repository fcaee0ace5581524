#pragma once

#include <memory>
#include <string>

#include "store/buffered_source.h"
#include "store/input.h"

namespace perfslice {

// `source` is at the magic. Throws Error.
std::unique_ptr<Input> open_recording(BufferedSource source, const std::string& name);

}  // namespace perfslice
