#pragma once

#include <sys/types.h>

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

  // Waits for a slow reader, unless catch_up() has taken that over.
  void write(std::string_view text);
  // For a caller that must not be kept waiting. From now on, write() keeps what the reader does not
  // take at once. Gives the reader a millisecond for that text, and returns whether none is left.
  bool catch_up();
  // Waits until the reader has it all, and has write() wait again.
  void drain();
  // Closes a file that was opened by path, and gives the first failure.
  std::optional<Error> finish();
  // The same, but it throws the failure.
  void close();
  // Throws Error if this is the file of the program that is to run.
  void check_spares(const std::string& program) const;

  bool failed() const { return failure_.has_value(); }
  int descriptor() const { return fd_; }
  bool is_regular_file() const { return regular_; }
  bool is_same_file(int fd) const;
  bool is_same_file(const std::string& path) const;

 private:
  bool send(uint64_t timeout_ns);
  void give_up_if_interrupted();
  void fail(int error_number);

  std::string name_;
  std::string created_path_;
  Descriptor owned_;
  int fd_ = -1;
  bool regular_ = false;
  bool truncate_ = false;
  std::optional<Error> failure_;

  std::string unsent_;  // From `sent_` on.
  size_t sent_ = 0;
  bool waits_ = true;
  int earlier_requests_ = 0;  // end_requests() when the reader last took something.
  std::optional<uint64_t> deadline_ns_;
};

// One line on stderr. As a comment, a parser of the rows that go there too skips it.
void tell(const std::string& message, bool as_comment = false);

}  // namespace perfslice
