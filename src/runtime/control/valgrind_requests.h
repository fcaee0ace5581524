#pragma once

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The thread has just executed one of Valgrind's client requests: rax points to its number and
// arguments, and rdx holds the default result. Its meter must be paused.
void serve_valgrind_request(Thread& thread);

}  // namespace perfslice::runtime
