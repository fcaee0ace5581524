#include "os/proc.h"

#include <fmt/core.h>

#include <string_view>

#include "os/descriptor.h"

namespace perfslice {

std::optional<std::string> thread_name(pid_t tid) {
  auto name = read_file(fmt::format("/proc/{0}/task/{0}/comm", tid), 64);
  if (name && name->ends_with('\n')) name->pop_back();
  return name;
}

std::optional<pid_t> process_of(pid_t tid) {
  constexpr std::string_view kKey = "\nTgid:";
  const auto status = read_file(fmt::format("/proc/{}/status", tid), 256);
  const size_t at = status ? status->find(kKey) : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  return std::stoi(status->substr(at + kKey.size()));
}

}  // namespace perfslice
