#pragma once

#include <stdexcept>
#include <string>

namespace perfslice {

inline constexpr int kStatusFailure = 125;
inline constexpr int kStatusCannotExecute = 126;
inline constexpr int kStatusNotFound = 127;

// The tool's exception. `main` prints it as one line, "cause; remedy", and exits with its status.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, const std::string& remedy = {},
                 int status = kStatusFailure);

  // The cause reads "operation: No such file or directory".
  static Error from_errno(const std::string& operation, int error_number,
                          const std::string& remedy = {}, int status = kStatusFailure);

  int status() const { return status_; }
  int error_number() const { return error_number_; }  // 0 unless made by from_errno.

 private:
  int status_;
  int error_number_ = 0;
};

}  // namespace perfslice
