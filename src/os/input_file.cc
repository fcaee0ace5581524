#include "os/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "stdin" : in_quotes(path)), fd_(STDIN_FILENO) {
  constexpr const char* kRemedy = "name a file that `perfslice record` or `perf record` wrote";
  if (path != "-") {
    owned_.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    fd_ = owned_.get();
  }
  struct stat info {};
  if (fd_ < 0 || fstat(fd_, &info) != 0) {
    throw Error::from_errno("cannot read " + name_, errno,
                            errno == EACCES ? "ask its owner for access" : kRemedy);
  }
  if (S_ISDIR(info.st_mode)) throw Error(name_ + " is a directory", kRemedy);
  if (isatty(fd_) != 0) throw Error(name_ + " is a terminal", kRemedy);
  if (S_ISREG(info.st_mode)) size_ = static_cast<uint64_t>(info.st_size);
}

size_t InputFile::read(std::span<char> into) {
  for (;;) {
    const ssize_t length = ::read(fd_, into.data(), into.size());
    if (length >= 0) return static_cast<size_t>(length);
    if (errno != EINTR) throw Error::from_errno("cannot read " + name_, errno);
  }
}

void InputFile::seek(uint64_t offset) {
  if (lseek(fd_, static_cast<off_t>(offset), SEEK_SET) < 0) {
    throw Error::from_errno("cannot seek in " + name_, errno);
  }
}

}  // namespace perfslice
