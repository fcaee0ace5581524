#include "core/error.h"

#include <cstring>

namespace perfslice {

Error::Error(const std::string& cause, const std::string& remedy, int status)
    : std::runtime_error(remedy.empty() ? cause : cause + "; " + remedy), status_(status) {}

Error Error::from_errno(const std::string& operation, int error_number, const std::string& remedy,
                        int status) {
  Error error(operation + ": " + std::strerror(error_number), remedy, status);
  error.error_number_ = error_number;
  return error;
}

}  // namespace perfslice
