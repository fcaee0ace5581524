// The dispatcher: why translated code exited, what to do about it, and where to go on.
#pragma once

#include <cstdint>

#include "runtime/translator/context.h"

namespace perfslice::runtime {

// What perfslice_dispatcher points to. `context` is that of a Thread.
extern "C" const uint8_t* perfslice_dispatch(Context& context);
// The same for the native pass of --passes, in which the thread runs the program's own code.
extern "C" const uint8_t* perfslice_dispatch_native(Context& context);

}  // namespace perfslice::runtime
