#pragma once

#include <sstream>

#include "stat/fixtures.h"

namespace perfslice::test {

inline Words client(const Words& arguments, const std::string& level = "O2") {
  return Words{TEST_PROGRAMS "/client_" + level} + arguments;
}

inline Words example(const std::string& name, const Words& arguments = {}) {
  return Words{EXAMPLES "/" + name} + arguments;
}

inline Result run_hosted(const Words& command, const Words& options = {"--engine", "translate"}) {
  return run(Words{perfslice_path(), "run"} + options + Words{"--"} + command);
}

// The numbers in the line that starts with `label`.
inline std::vector<uint64_t> numbers_after(const std::string& label, const Result& result) {
  for (const std::string& line : lines_of(result.out)) {
    if (!line.starts_with(label + " ")) continue;
    std::istringstream rest(line.substr(label.size()));
    return {std::istream_iterator<uint64_t>(rest), {}};
  }
  ADD_FAILURE() << "no line of " << label << ": " << result;
  return {};
}

inline auto from_to(uint64_t least, uint64_t most) {
  return testing::AllOf(testing::Ge(least), testing::Le(most));
}

}  // namespace perfslice::test
