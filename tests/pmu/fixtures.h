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

// perfslice is killed once it has written `lines`. The program must still get to its own end.
inline void expect_to_survive_a_kill(const Words& options, size_t lines) {
  const TempDir folder;
  const std::string rows = folder.write("rows", "");
  Process tool(stat_command(options + Words{"--format", "csv", "-o", rows}) +
               in_shell(R"("$@"; echo "status $?")", subject({"fragile", folder.path("go")})));
  ASSERT_TRUE(eventually([&] {
    return !tool.out().empty() && lines_of(folder.read("rows")).size() >= lines;
  })) << tool.err();
  kill(tool.pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return tool.err().find("runs on") != std::string::npos; }));
  folder.write("go", "");
  EXPECT_TRUE(eventually([&] { return tool.out().find("status") != std::string::npos; }));
  EXPECT_EQ(tool.out(), "ready\ndone\nstatus 7\n");
}

}  // namespace perfslice::test
