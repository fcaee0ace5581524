// The dispatcher: why translated code exited, what to do about it, and where to go on.
#pragma once

#include <cstdint>

#include "runtime/translator/context.h"

namespace perfslice::runtime {

// The runtime's perfslice_dispatcher. `context` is that of a Thread.
const uint8_t* dispatch(Context& context);

}  // namespace perfslice::runtime
