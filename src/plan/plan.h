#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/layout.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

inline constexpr size_t kMostColumns = 32;

struct Plan {
  Engine engine = Engine::kPerf;
  Layout layout;
  std::string announcement;          // Why auto did not take perf, and what follows; or empty.
  std::vector<std::string> caveats;  // How to read the numbers, for the summary.
};

// Chooses the engine and resolves the columns, or throws a reasoned Error. No system calls.
Plan plan(const Request& request, const HostCaps& host);

}  // namespace perfslice
