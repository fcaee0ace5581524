#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/job.h"
#include "os/descriptor.h"

namespace perfslice {

// perf's --control protocol: the commands `enable`, `disable` and `ping`, each answered by `ack`.
class Control {
 public:
  // Throws Error. If the job has no control channel, counting is always on.
  explicit Control(const Job& job);

  bool enabled() const { return enabled_; }
  bool ever_enabled() const { return ever_enabled_; }
  // The descriptor to poll for commands; negative if none can come.
  int fd() const { return commands_.get(); }

  // Executes the commands that have arrived, without waiting. Calls `switched` at each change of
  // enabled(), and sends the `ack` after it returns.
  void serve(const std::function<void()>& switched);

  void add_notices(std::vector<std::string>& notices) const;

 private:
  void obey(const std::string& command, const std::function<void()>& switched);

  Descriptor commands_;
  Descriptor acks_;
  bool enabled_;
  bool ever_enabled_;
  std::string line_;
  std::string first_unknown_;
};

}  // namespace perfslice
