#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.h"
#include "os/descriptor.h"

namespace perfslice {

// Where output goes. Opening proves that it can be written, and changes nothing until commit().
// After a failed write it swallows the rest, so that the program can run to its end.
class OutputFile {
 public:
  // Both throw Error.
  OutputFile(const std::string& path, bool append, mode_t mode = 0666);
  OutputFile(int fd, const std::string& name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Removes a file that it created, unless that was committed.
  ~OutputFile();

  // Locks a regular file until it is closed. False if another process has done so.
  bool claim();

  // Truncates the file, unless it is appended to.
  void commit();

  // Blocks for a slow reader, and meanwhile calls `stalled`, if there is one, every millisecond.
  void write(std::string_view text, const std::function<void()>& stalled = {});

  // Closes a file that was opened by path, and gives the first failure.
  std::optional<Error> finish();

  bool failed() const { return failure_.has_value(); }
  int descriptor() const { return fd_; }
  bool is_regular_file() const { return regular_; }
  bool is_same_file(int fd) const;
  bool is_same_file(const std::string& path) const;

 private:
  bool await_reader(const std::function<void()>& stalled);
  void fail(int error_number);

  std::string name_;
  std::string created_path_;
  Descriptor owned_;
  int fd_ = -1;
  bool regular_ = false;
  bool truncate_ = false;
  std::optional<Error> failure_;
};

}  // namespace perfslice
