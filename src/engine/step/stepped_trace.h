#pragma once

#include <sys/user.h>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "core/source.h"
#include "core/trace.h"
#include "engine/step/instruction.h"

namespace perfslice {

// One thread's trace, in which every instruction is a passage and a piece of its own.
class SteppedTrace {
 public:
  bool wants_more(const TraceRequest& request) const { return items_ < request.end_item; }
  // For a system call that does not return, `after` equals the registers before the call.
  void add(const TraceRequest& request, const Thread& thread, const SteppedInstruction& stepped,
           const user_regs_struct& after, Sink& sink);

  // Call at an exec, since other code may now be at the same addresses.
  void forget_code() { numbers_.clear(); }

 private:
  std::map<std::tuple<uint64_t, std::string, bool>, uint32_t> numbers_;
  uint64_t instructions_ = 0;
  uint64_t items_ = 0;
};

}  // namespace perfslice
