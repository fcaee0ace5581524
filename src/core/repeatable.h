#pragma once

#include <string_view>

namespace perfslice {

// Whether the hardware counts this canonical event alike each time the same code runs. Only such an
// event can be stepped to, or have a known overcount taken off.
inline bool is_repeatable(std::string_view event) {
  return event == "instructions" || event == "branches";
}

}  // namespace perfslice
