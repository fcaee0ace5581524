#include "symbols/identities.h"

#include <sys/stat.h>

#include "symbols/binary.h"

namespace perfslice {

std::string Identities::of(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return "";
  const auto [found, is_new] =
      known_.try_emplace({info.st_dev, info.st_ino, info.st_ctim.tv_sec, info.st_ctim.tv_nsec});
  if (is_new) {
    if (const std::optional<Binary> binary = Binary::open(path)) found->second = binary->identity();
  }
  return found->second;
}

bool same_identity(std::string_view recorded, std::string_view present) {
  return recorded.starts_with(present) &&
         recorded.find_first_not_of('0', present.size()) == std::string_view::npos;
}

}  // namespace perfslice
