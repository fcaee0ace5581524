#pragma once

#include <sys/types.h>

#include <cstdint>
#include <thread>

#include "os/descriptor.h"

namespace perfslice {

// Sends SIGTERM to a process and its descendants, then SIGKILL to those that survive it.
void end_family(pid_t head);

// Calls end_family on a command after a time. It uses its own thread, since the engine may be
// blocked on a slow reader.
class Timeout {
 public:
  // With `outlasts_command`, the timeout expires even if the command has already ended; its only
  // effect is then on end_requests(). Throws Error.
  Timeout(pid_t command, uint64_t after_ns, bool outlasts_command);
  Timeout(const Timeout&) = delete;
  Timeout& operator=(const Timeout&) = delete;
  ~Timeout() { cancel(); }

  // Returns whether the timeout had expired. If so, first waits for the signalled processes to end.
  bool cancel();

 private:
  void keep_watch(uint64_t after_ns, bool outlasts_command);

  const pid_t command_;
  const Descriptor command_fd_;
  Descriptor cancelled_;  // Hangs up when `canceller_` is closed.
  Descriptor canceller_;
  bool expired_ = false;
  std::thread watcher_;
};

}  // namespace perfslice
