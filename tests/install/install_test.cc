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

// Returns the file.
std::string package(const std::string& generator, const TempDir& folder) {
  const Result packed = run({"cpack", "--config", (BUILD_DIR "/CPackConfig.cmake"), "-G", generator,
                             "-B", folder.path()});
  EXPECT_EQ(packed.status, 0) << packed;
  return lines_of(run({"find", folder.path(), "-maxdepth", "1", "-type", "f"}).out).at(0);
}

TEST(Install, TheTreeWorksAfterItIsMoved) {
  const TempDir folder;
  ASSERT_EQ(
      run({"cmake", "--install", BUILD_DIR, "--strip", "--prefix", folder.path("first")}).status,
      0);
  std::filesystem::rename(folder.path("first"), folder.path("second"));
  expect_to_work(folder.path("second"));
}

TEST(Install, TheTarballWorks) {
  const TempDir folder;
  const TempDir prefix;
  run({"tar", "-xzf", package("TGZ", folder), "-C", prefix.path(), "--strip-components=1"});
  expect_to_work(prefix.path());
}

TEST(Install, TheDebWorksAndDeclaresItsLibraries) {
  if (run({"sh", "-c", "command -v dpkg-shlibdeps"}).status != 0) GTEST_SKIP() << "needs dpkg-dev";
  const TempDir folder;
  const std::string deb = package("DEB", folder);
  EXPECT_THAT(run({"dpkg-deb", "--field", deb, "Depends"}).out,
              testing::AllOf(HasSubstr("libzydis"), HasSubstr("libpfm4"), HasSubstr("libzstd")));
  run({"dpkg-deb", "--extract", deb, folder.path("root")});
  expect_to_work(folder.path("root/usr"));
}

}  // namespace
}  // namespace perfslice::test
