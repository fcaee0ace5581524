#pragma once

#include <string>

#include "core/column.h"

namespace perfslice {

// An event that a program under the translator may ask for, through the library.
struct HostedEvent {
  std::string typed;  // In lower case.
  Column column;
};

}  // namespace perfslice
