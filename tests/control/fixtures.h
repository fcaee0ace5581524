#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "support/process.h"

namespace perfslice::test {

inline std::string built(const std::string& name) { return TEST_PROGRAMS "/" + name; }

inline Words run_command(const Words& options, const Words& command,
                         const std::string& engine = "translate") {
  return Words{perfslice_path(), "run", "--engine", engine} + options + Words{"--"} + command;
}

inline CsvResult translated(const Words& options, const Words& command) {
  return run_csv(Words{"--engine", "translate"} + options, command);
}

inline std::string instructions(uint64_t count) { return std::to_string(count) + ":instructions"; }

}  // namespace perfslice::test
