#include "os/proc.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <string_view>
#include <utility>

#include "os/descriptor.h"

namespace perfslice {
namespace {

std::optional<int> status_field(pid_t tid, std::string_view key) {
  const auto status = read_file(fmt::format("/proc/{}/status", tid), 256);
  const size_t at = status ? status->find(key) : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  return std::stoi(status->substr(at + key.size()));
}

// The state letter, as ps shows it; 'X' if the thread has gone.
char state_of(pid_t tid) {
  const auto status = read_file(fmt::format("/proc/{0}/task/{0}/stat", tid), 128);
  const size_t name_end = status ? status->rfind(')') : std::string::npos;
  return name_end != std::string::npos && name_end + 2 < status->size() ? (*status)[name_end + 2]
                                                                        : 'X';
}

}  // namespace

std::optional<std::string> thread_name(pid_t tid) {
  auto name = read_file(fmt::format("/proc/{0}/task/{0}/comm", tid), 64);
  if (name && name->ends_with('\n')) name->pop_back();
  return name;
}

std::optional<pid_t> process_of(pid_t tid) { return status_field(tid, "\nTgid:"); }

std::optional<pid_t> parent_of(pid_t tid) { return status_field(tid, "\nPPid:"); }

bool is_alive(pid_t tid) {
  const char state = state_of(tid);
  return state != 'Z' && state != 'X';
}

bool is_stopped(pid_t tid) { return state_of(tid) == 'T'; }

bool has_borrowed_ids(pid_t tid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", tid), 512).value_or("");
  return std::ranges::any_of(std::array{"\nUid:", "\nGid:"}, [&](const char* key) {
    const size_t at = status.find(key);
    unsigned real = 0, effective = 0;
    return at != std::string::npos &&
           std::sscanf(&status[at], "%*s %u %u", &real, &effective) == 2 && real != effective;
  });
}

std::vector<pid_t> family_of(pid_t pid) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const std::string& name : list_folder("/proc")) {
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    const pid_t each = std::stoi(name);
    if (const auto parent = parent_of(each)) children[*parent].push_back(each);
  }
  std::vector<pid_t> family = {pid};
  for (size_t at = 0; at < family.size(); ++at) {
    for (const pid_t child : std::exchange(children[family[at]], {})) family.push_back(child);
  }
  return family;
}

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> tids;
  for (const std::string& name : list_folder(fmt::format("/proc/{}/task", pid))) {
    tids.push_back(std::stoi(name));
  }
  return tids;
}

std::vector<CodeMapping> code_of(pid_t pid, pid_t tid) {
  std::vector<CodeMapping> mappings;
  std::ifstream maps(fmt::format("/proc/{}/maps", tid));
  for (std::string line; std::getline(maps, line);) {
    CodeMapping mapping{.pid = pid};
    char executable = 0;
    int path_start = 0;
    const int fields =
        std::sscanf(line.c_str(), "%lx-%lx %*c%*c%c%*c %lx %*s %*s %n", &mapping.start,
                    &mapping.end, &executable, &mapping.offset, &path_start);
    if (fields != 4 || executable != 'x' || path_start == 0) continue;
    mapping.path = line.substr(static_cast<size_t>(path_start));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::optional<int> kernel_setting(const std::string& name) {
  const auto text = read_file("/proc/sys/kernel/" + name, 32);
  if (!text) return std::nullopt;
  return static_cast<int>(std::strtol(text->c_str(), nullptr, 10));
}

bool is_kernel_at_least(int major, int minor) {
  utsname system{};
  uname(&system);
  std::pair version(0, 0);
  std::sscanf(system.release, "%d.%d", &version.first, &version.second);
  return version >= std::pair(major, minor);
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace perfslice
