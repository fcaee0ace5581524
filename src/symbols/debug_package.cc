#include "symbols/debug_package.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "core/text.h"

namespace perfslice {
namespace {

// The Debian package that installed the file; empty if there is none.
std::string package_of(const std::string& path) {
  // With a merged /usr, packages may list a file without that prefix.
  const std::string other = path.starts_with("/usr/") ? path.substr(4) : "/usr" + path;
  std::error_code ignored;
  for (const auto& list : std::filesystem::directory_iterator("/var/lib/dpkg/info", ignored)) {
    if (list.path().extension() != ".list") continue;
    std::ifstream files(list.path());
    for (std::string line; std::getline(files, line);) {
      if (line != path && line != other) continue;
      const std::string name = list.path().stem();
      return name.substr(0, name.find(':'));
    }
  }
  return "";
}

// Packages whose symbols are in the main archive, under another name.
std::string debug_package_of(const std::string& package) {
  if (package == "libc6" || package == "libc-bin") return "libc6-dbg";
  const size_t python = package.find("python3.");
  if (python == std::string::npos) return package + "-dbgsym";
  return package.substr(python, package.find('-', python) - python) + "-dbg";
}

}  // namespace

std::string stripped_file_notice(const std::string& path) {
  const std::string package = package_of(path);
  return fmt::format(
      "{} is stripped, so functions are named by their offset; before recording, {} or set "
      "DEBUGINFOD_URLS",
      in_quotes(path),
      package.empty() ? "keep its symbols" : "install " + debug_package_of(package));
}

}  // namespace perfslice
