#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

// A process that was still running when the command ended.
struct Daemon {
  int32_t pid;
  std::string name;
};

// The summary's line about them.
std::string outlived_notice(const std::vector<Daemon>& daemons);

}  // namespace perfslice
