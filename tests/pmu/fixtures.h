#pragma once

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "os/descriptor.h"
#include "stat/fixtures.h"

namespace perfslice::test {

// script/test-pmu sets this in its guest. Nowhere else do tests change a setting, or count others.
inline bool is_disposable_machine() { return getenv("PERFSLICE_DISPOSABLE_MACHINE") != nullptr; }

// The clock in every row of one thread but the last, which must be its only one with a note.
inline std::vector<uint64_t> full_widths(const Csv& thread) {
  std::vector<uint64_t> widths = thread.numbers(thread.header().at(3));
  std::vector<std::string> notes = thread.texts("note");
  if (!notes.empty() && notes.back() == "partial") {
    widths.pop_back();
    notes.pop_back();
  }
  EXPECT_THAT(notes, testing::Each(""));
  return widths;
}

// Copies of perfslice and the subject that anyone may run. Then `stat` and these words, as nobody.
inline Words stat_as_nobody(const TempDir& folder, const Words& options, const Words& arguments) {
  run({"cp", perfslice_path(), subject({})[0], folder.path()});
  run({"chmod", "-R", "755", folder.path()});
  return subject({"as-nobody", folder.path("perfslice"), "stat"}) + options +
         Words{folder.path("subject")} + arguments;
}

}  // namespace perfslice::test
