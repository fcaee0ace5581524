#pragma once

#include <deque>
#include <vector>

#include "core/snapshot.h"
#include "os/clock.h"
#include "os/descriptor.h"

namespace perfslice {

// The tool's end of wire/mark_socket.h.
class MarkListener {
 public:
  struct Caller {
    Descriptor link;  // The thread waits until this is closed.
    Thread thread;    // Any process may call, so it need not be one that is counted.
    Mark mark;        // Without position and counts.
  };

  // Where the socket cannot be had, nobody calls.
  explicit MarkListener(const Wakeups& wakeups);

  // Without waiting.
  std::vector<Caller> take();

 private:
  const Wakeups& wakeups_;
  Descriptor socket_;
  std::deque<Descriptor> silent_;  // Have connected, and sent nothing yet.
};

}  // namespace perfslice
