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
    Thread thread;    // Any process may connect, so this may be an uncounted thread.
    Mark mark;        // Without position and counts.
  };

  // If the socket cannot be bound, no marks arrive.
  explicit MarkListener(const Wakeups& wakeups);

  // Returns the marks that have arrived, without waiting.
  std::vector<Caller> take();

 private:
  const Wakeups& wakeups_;
  Descriptor socket_;
  std::deque<Descriptor> silent_;  // Connections that have sent nothing yet.
};

}  // namespace perfslice
