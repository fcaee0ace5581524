#pragma once

#include <map>
#include <string>

#include "recording/commands.h"

namespace perfslice::test {

inline const std::string kStacks = TEST_PROGRAMS "/stacks";
inline const std::string kSources = SOURCE_DIR "/tests/profile/programs/";

// How many instructions spin(rounds) is.
constexpr uint64_t spun(uint64_t rounds) { return 2 * rounds + 1; }

using Counts = std::map<std::string, uint64_t>;

class Profiled : public Recorded {
 protected:
  void profile(const Words& command, const Words& options = {},
               const std::string& file = "run.slices") const {
    const Result result =
        record(file, command, Words{"--engine", "translate", "--profile"} + options);
    ASSERT_EQ(result.status, 0) << result;
  }

  // Runs a line of shell in the folder, and gives its output.
  std::string shell(const std::string& line) const {
    const Result result = run({"env", "-C", folder_.path(), "sh", "-ec", line});
    EXPECT_EQ(result.status, 0) << line << result;
    return result.out;
  }

  void build_words(const std::string& name, const std::string& flags,
                   const std::string& compiler = "gcc") const {
    shell(compiler + " -O1 " + flags + " -o " + name + " '" + kSources + "words.c'");
  }

  // One column of a report, summed by another.
  Counts sums(const Words& view, const std::string& key, const std::string& column) const {
    const Csv table = report_csv(view);
    const std::vector<std::string> keys = table.texts(key);
    const std::vector<uint64_t> numbers = table.numbers(column);
    Counts found;
    for (size_t row = 0; row < keys.size(); ++row) found[keys[row]] += numbers[row];
    return found;
  }
  Counts functions(const std::string& column = "instructions", const Words& options = {}) const {
    return sums(Words{"--by-function"} + options, "function", column);
  }

  Counts folded(const Words& options = {}) const {
    Counts stacks;
    for (const std::string& line : lines_of(report(Words{"--format", "folded"} + options).out)) {
      const size_t space = line.rfind(' ');
      stacks[line.substr(0, space)] += std::stoull(line.substr(space));
    }
    return stacks;
  }
};

inline uint64_t total_of(const Counts& counts) {
  uint64_t total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

// "words.c:12", for the line of that file that ends in this remark.
inline std::string line_of_words(const std::string& remark) {
  const std::string found = run({"grep", "-n", "// " + remark + "$", kSources + "words.c"}).out;
  return "words.c:" + found.substr(0, found.find(':'));
}

}  // namespace perfslice::test
