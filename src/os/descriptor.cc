#include "os/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {

void Descriptor::reset(int fd) {
  const int saved_errno = errno;
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
  errno = saved_errno;
}

std::pair<Descriptor, Descriptor> make_channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error::from_errno("cannot create a socket pair", errno, "raise `ulimit -n`");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string bytes(limit, '\0');
  size_t size = 0;
  while (size < limit) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), &bytes[size], limit - size));
    if (got < 0) return std::nullopt;
    if (got == 0) break;
    size += static_cast<size_t>(got);
  }
  bytes.resize(size);
  return bytes;
}

std::optional<std::string> read_line(const std::string& path) {
  const auto bytes = read_file(path);
  if (!bytes) return std::nullopt;
  return std::string(trimmed(*bytes));
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(folder);
  std::sort(names.begin(), names.end());
  return names;
}

void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);  // Takes the lowest free number.
  }
}

}  // namespace perfslice
