#pragma once

#include <functional>
#include <string>

#include "core/error.h"

namespace perfslice::api {

// An Error with the errno that the caller gets.
class Refusal : public Error {
 public:
  Refusal(int code, const std::string& cause, const std::string& remedy)
      : Error(cause, remedy), code_(code) {}

  int code() const { return code_; }

 private:
  int code_;
};

// Sets perfslice_error() to a literal, and returns -code. Safe in a signal handler.
int fail(int code, const char* message);

// Returns the result of `action`, or turns its exception into a call of fail().
int guarded(const std::function<int()>& action);

}  // namespace perfslice::api
