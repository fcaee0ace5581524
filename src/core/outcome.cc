#include "core/outcome.h"

#include <algorithm>

#include "core/text.h"

namespace perfslice {

std::string outlived_notice(const std::vector<Daemon>& daemons) {
  constexpr size_t kMostNamed = 5;
  std::string notice = "left running when the command ended, and no longer counted:";
  size_t named = 0;
  for (const auto& [pid, name] : daemons) {
    if (named == kMostNamed) {
      notice += " and " + std::to_string(daemons.size() - named) + " more";
      break;
    }
    notice += (named++ == 0 ? " " : ", ") + printable(name) + " (" + std::to_string(pid) + ")";
  }
  return notice + "; --wait-all counts until all have ended";
}

void add_once(std::vector<std::string>& lines, const std::string& line) {
  constexpr size_t kMostLines = 64;
  if (lines.size() < kMostLines && std::ranges::count(lines, line) == 0) lines.push_back(line);
}

}  // namespace perfslice
