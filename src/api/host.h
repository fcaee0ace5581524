#pragma once

#include "wire/host_call.h"

namespace perfslice::api {

// Returns the call's result, which is HostCall::kNoHost if no engine of ours runs this thread.
inline int32_t call_host(wire::HostCall& call) {
#ifdef __x86_64__
  asm volatile(".long %c0, %c1"
               :
               : "i"(wire::kMarkerOpcode), "i"(wire::kMarkerCall), "D"(&call)
               : "memory");
#endif
  return call.result;
}

}  // namespace perfslice::api
