#pragma once

#include "wire/host_call.h"

namespace perfslice::api {

// Makes a request of the *host*: the translate or step engine, if one runs this thread. Returns the
// call's result, which is HostCall::kNoHost if there is none.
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
