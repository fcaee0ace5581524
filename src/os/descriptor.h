// A file descriptor's owner, and helpers for reading and writing small files.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perfslice {

// Owns a file descriptor. Open every one with O_CLOEXEC, so that the program inherits none.
class Descriptor {
 public:
  Descriptor() = default;
  // A negative `fd`, as a failed system call returns, gives an empty owner.
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  // Preserves errno.
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// A SOCK_SEQPACKET socket pair.
std::pair<Descriptor, Descriptor> make_channel();

// Writes everything, and waits if `fd` is non-blocking. Returns 0 or errno.
int write_all(int fd, std::string_view bytes);

// Up to `limit` bytes from the start of a file; nullopt, with errno set, if it cannot be read.
std::optional<std::string> read_file(const std::string& path, size_t limit = 4096);
// As read_file, with surrounding white space trimmed; for one-line files in /proc and /sys.
std::optional<std::string> read_line(const std::string& path);
// The sorted names in a folder, without dot files; empty if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

// If stdin, stdout or stderr is closed, opens a close-on-exec placeholder there that cannot be read
// or written. Our own files then never get those numbers, and the program finds them closed.
void reserve_standard_descriptors();

}  // namespace perfslice
