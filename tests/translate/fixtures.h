#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "stat/fixtures.h"

namespace perfslice::test {

inline std::string program(const std::string& name) { return TEST_PROGRAMS "/" + name; }

inline std::string read_whole(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// The programs whose sources are in a folder beside this file.
inline std::vector<std::filesystem::path> sources_in(const std::string& folder) {
  std::vector<std::filesystem::path> sources;
  for (const auto& file : std::filesystem::directory_iterator(TEST_SOURCES "/" + folder)) {
    const std::string kind = file.path().extension();
    if (kind == ".S" || kind == ".c" || kind == ".cc") sources.push_back(file.path());
  }
  std::sort(sources.begin(), sources.end());
  return sources;
}

// The number after `label` in a source file's comments, or `otherwise`.
inline uint64_t number_after(const std::string& label, const std::string& source,
                             uint64_t otherwise = 0) {
  const size_t at = source.find(label);
  return at == std::string::npos ? otherwise : std::stoull(source.substr(at + label.size()));
}

inline CsvResult translate(const Words& options, const Words& command) {
  return run_csv(Words{"--engine", "translate"} + options, command);
}

inline Words translate_command(const Words& arguments) {
  return stat_command(Words{"--engine", "translate"} + arguments);
}

// Sets PERFSLICE_TRANSLATOR while it lives.
class Tuning {
 public:
  explicit Tuning(const std::string& switches) { setenv(kName, switches.c_str(), 1); }
  Tuning(const Tuning&) = delete;
  Tuning& operator=(const Tuning&) = delete;
  ~Tuning() { unsetenv(kName); }

 private:
  static constexpr const char* kName = "PERFSLICE_TRANSLATOR";
};

// Every row holds `period` instructions, but for a thread's last.
inline void expect_whole_rows(const Csv& csv, uint64_t period) {
  EXPECT_GT(csv.size(), 0);
  for (const Csv& thread : csv.threads()) {
    const std::vector<uint64_t> widths = thread.numbers("instructions");
    const std::vector<std::string> notes = thread.texts("note");
    for (size_t row = 0; row < widths.size(); ++row) {
      const bool last = notes[row].starts_with("partial");
      ASSERT_TRUE(last ? widths[row] < period : widths[row] == period)
          << thread.anonymous_rows()[row];
    }
  }
}

}  // namespace perfslice::test
