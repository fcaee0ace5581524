#include "os/libraries.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "os/descriptor.h"

namespace perfslice {
namespace {

std::string listing_of(std::string program, std::string interpreter) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDERR_FILENO);
  std::string option = "--list";
  const std::array<char*, 4> argv = {interpreter.data(), option.data(), program.data(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};

  writing.reset();
  std::string listing;
  std::array<char, 4096> part = {};
  for (ssize_t size = 0;
       (size = TEMP_FAILURE_RETRY(read(reading.get(), part.data(), part.size()))) > 0;) {
    listing.append(part.data(), size);
  }
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return listing;
}

}  // namespace

std::vector<std::string> libraries_of(const std::string& program, const std::string& interpreter) {
  std::vector<std::string> paths;
  std::istringstream lines(listing_of(program, interpreter));
  // "\tNAME => PATH (0xADDRESS)", or "\tPATH (0xADDRESS)".
  for (std::string line; std::getline(lines, line);) {
    const size_t arrow = line.find(" => ");
    const size_t begin = arrow == std::string::npos ? 1 : arrow + 4;
    const size_t end = line.rfind(" (0x");
    if (end != std::string::npos && end > begin) paths.push_back(line.substr(begin, end - begin));
  }
  return paths;
}

}  // namespace perfslice
