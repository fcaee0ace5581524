#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/snapshot.h"
#include "recording/commands.h"

namespace perfslice::test {

inline constexpr uint64_t kRowWidth = 1000;

// So many equal rows of kRowWidth instructions.
struct EqualRows {
  uint64_t rows = 0;
  uint64_t cycles = 1000;
  uint64_t branches = 100;
  std::string function = "work";
  Notes notes = 0;
};

struct MadeUpThread {
  std::vector<EqualRows> stretches;
  std::string name = "job";
  std::vector<Mark> marks;
};

// A recording of instructions, cycles and branches, with its symbols. The tids are from 100.
std::string made_up_recording(const std::vector<MadeUpThread>& threads,
                              const std::string& command = "job");

// 40,000 rows in `parse`, then as many in `solve`, of which row 60,000 has 9,000 branches.
std::string spiked_recording();

// The command, a thread, a function, a region and a mark, all called `name`.
std::string recording_named(const std::string& name);

inline const std::string kHostile =
    "=1+1</script><img src=x onerror=alert(1)>\"'\n\x1b[2J\xff&<!--";
inline const std::string kHostileAsText =
    R"(=1+1</script><img src=x onerror=alert(1)>"'\x0a\x1b[2J\xff&<!--)";

}  // namespace perfslice::test
