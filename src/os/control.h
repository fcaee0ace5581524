#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/job.h"
#include "os/descriptor.h"

namespace perfslice {

// Whether counting is switched on, and perf's protocol for switching it: the lines `enable`,
// `disable` and `ping`, each answered with `ack`.
class Control {
 public:
  // Throws Error. Without a channel in the job, it is on for good.
  explicit Control(const Job& job);

  bool enabled() const { return enabled_; }
  bool ever_enabled() const { return ever_enabled_; }
  // To poll for input; negative if none can come.
  int fd() const { return commands_.get(); }

  // Obeys what has arrived, without waiting. `switched` is called at each change of enabled(), and
  // the answer is sent when it returns.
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
