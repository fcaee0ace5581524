#pragma once

#include <functional>
#include <string>

#include "core/error.h"

namespace perfslice::test {

// The message of the Error that `action` throws.
inline std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace perfslice::test
