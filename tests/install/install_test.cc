// script/test-install does the same with a fresh clone, which it then moves away.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "support/process.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

void expect_to_work(const std::string& prefix) {
  const Result tried = run({SOURCE_DIR "/tests/install/try-prefix", prefix});
  EXPECT_EQ(tried.status, 0) << tried;
  EXPECT_EQ(run({"grep", "-rlF", "-e", BUILD_DIR, "-e", (SOURCE_DIR "/include"), prefix}).out, "");
}

std::string make_tarball(const TempDir& folder) {
  std::string file = folder.path("perfslice.tar.gz");
  const Result packed = run({SOURCE_DIR "/packaging/make-tarball", BUILD_DIR, file});
  EXPECT_EQ(packed.status, 0) << packed;
  return file;
}

TEST(Install, TheTreeWorksAfterItIsMoved) {
  const TempDir folder;
  ASSERT_EQ(
      run({"cmake", "--install", BUILD_DIR, "--strip", "--prefix", folder.path("first")}).status,
      0);
  std::filesystem::rename(folder.path("first"), folder.path("second"));
  expect_to_work(folder.path("second"));
}

TEST(Install, TheTarballWorksAndNeedsNoFileOfTheHosts) {
  const TempDir prefix;
  run({"tar", "-xzf", make_tarball(TempDir()), "-C", prefix.path(), "--strip-components=1"});
  expect_to_work(prefix.path());

  const Words jail = {"unshare", "-r", "--root", prefix.path()};
  if (run({"unshare", "-r", "true"}).status != 0)
    GTEST_SKIP() << "there are no user namespaces here";
  const Result counted = run(jail + Words{"/bin/perfslice", "stat", "--engine", "translate", "-e",
                                          "instructions", "--", "/bin/perfslice", "--version"});
  EXPECT_EQ(counted.status, 0) << counted;
  EXPECT_THAT(counted.err, HasSubstr("instructions:u"));
}

TEST(Install, TheActionFailsOnlyForMoreWorkThanItsLimit) {
  const TempDir folder;
  const Words step = {"env",
                      "-C",
                      folder.path(),
                      "RUNNER_TEMP=" + folder.path(),
                      "GITHUB_PATH=path",
                      "GITHUB_STEP_SUMMARY=summary",
                      "INPUT_EVENTS=instructions"};
  const std::string action = SOURCE_DIR "/packaging/action";
  const Result installed =
      run(step + Words{"INPUT_TARBALL=" + make_tarball(folder), action, "install"});
  ASSERT_EQ(installed.status, 0) << installed;
  const auto gate = [&](const std::string& command, const std::string& recording) {
    return run(step + Words{"PATH=" + lines_of(folder.read("path")).at(0) + ":/usr/bin:/bin",
                            "INPUT_COMMAND=" + command, "INPUT_RECORDING=" + recording,
                            "INPUT_BASELINE=main.slices", "INPUT_FAIL_ABOVE=instructions=5%",
                            action, "gate"});
  };
  EXPECT_EQ(gate("seq 100000 >/dev/null", "first.slices").status, 125)
      << "there is no baseline yet";
  std::filesystem::rename(folder.path("first.slices"), folder.path("main.slices"));
  const Result same = gate("seq 100000 >/dev/null", "new.slices");
  EXPECT_EQ(same.status, 0) << same;
  EXPECT_EQ(gate("seq 900000 >/dev/null", "new.slices").status, 1);
  EXPECT_EQ(gate("exit 7", "new.slices").status, 7);
  EXPECT_THAT(folder.read("summary"), HasSubstr("| instructions"));
}

TEST(Install, TheDebWorksAndDeclaresItsLibraries) {
  if (run({"sh", "-c", "command -v dpkg-shlibdeps"}).status != 0) GTEST_SKIP() << "needs dpkg-dev";
  const TempDir folder;
  const Result packed =
      run({"cpack", "--config", (BUILD_DIR "/CPackConfig.cmake"), "-B", folder.path()});
  ASSERT_EQ(packed.status, 0) << packed;
  const std::string deb =
      lines_of(run({"find", folder.path(), "-maxdepth", "1", "-type", "f"}).out).at(0);
  EXPECT_THAT(run({"dpkg-deb", "--field", deb, "Depends"}).out,
              testing::AllOf(HasSubstr("libzydis"), HasSubstr("libpfm4"), HasSubstr("libzstd")));
  run({"dpkg-deb", "--extract", deb, folder.path("root")});
  expect_to_work(folder.path("root/usr"));
}

}  // namespace
}  // namespace perfslice::test
