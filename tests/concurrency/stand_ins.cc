// What the parts under test need from the rest of the runtime.
#include <cstdlib>

#include "runtime/meter/tool_link.h"
#include "runtime/translator/transfers.h"

namespace perfslice::runtime {

// The reading thread never sleeps.
bool tool_alive() { return true; }
void wake_tool() {}

// No translated code runs, and none has calls.
extern "C" void perfslice_leave() { std::abort(); }
extern "C" void perfslice_leave_rcx_saved() { std::abort(); }
void close_landing(uint8_t* /*guard*/) { std::abort(); }

}  // namespace perfslice::runtime
