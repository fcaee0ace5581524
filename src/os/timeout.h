#pragma once

#include <sys/types.h>

#include <cstdint>
#include <thread>

#include "os/descriptor.h"

namespace perfslice {

// Ends a process and its descendants: with SIGTERM, and what outlasts that with SIGKILL.
void end_family(pid_t head);

// Does that to a command after a time. It works from a thread, since an engine may be waiting for a
// slow reader.
class Timeout {
 public:
  // With `outlasts_command` it expires even if the command has ended, which then only shows in
  // end_requests(). Throws Error.
  Timeout(pid_t command, uint64_t after_ns, bool outlasts_command);
  Timeout(const Timeout&) = delete;
  Timeout& operator=(const Timeout&) = delete;
  ~Timeout() { cancel(); }

  // Returns whether it had expired, and then only once all that it signalled has ended.
  bool cancel();

 private:
  void keep_watch(uint64_t after_ns, bool outlasts_command);

  const pid_t command_;
  const Descriptor command_fd_;
  Descriptor cancelled_;  // Hangs up when the next is closed.
  Descriptor canceller_;
  bool expired_ = false;
  std::thread watcher_;
};

}  // namespace perfslice
