#pragma once

#include "wire/host_call.h"

namespace perfslice::api {

// Returns the call's result, which is HostCall::kNoHost if no engine of ours runs this thread.
inline int32_t call_host(wire::HostCall& call) {
#ifdef __x86_64__
  asm volatile(".byte 0x0f, 0x1f, 0x84, 0x00\n\t.long %c0"
               :
               : "i"(wire::kMarkerCall), "D"(&call)
               : "memory");
#endif
  return call.result;
}

}  // namespace perfslice::api
