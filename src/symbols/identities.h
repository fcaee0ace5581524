#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

namespace perfslice {

// The identities of files, as in CodeMapping. Each version of a file is read once.
class Identities {
 public:
  // Empty if it is no ELF file.
  std::string of(const std::string& path);

 private:
  // The device, the inode, and the time of the last change.
  std::map<std::tuple<uint64_t, uint64_t, int64_t, int64_t>, std::string> known_;
};

// Older versions of perf pad a short build id with zeros.
bool same_identity(std::string_view recorded, std::string_view present);

}  // namespace perfslice
