// The reference for each count is the same run with --no-cache.
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

struct CachedRun : Result {
  Words rows;
  uint64_t translated = 0;
  uint64_t loaded = 0;
};

class DiskCache : public testing::Test {
 protected:
  Words with_cache(const Words& command, const std::string& switches = "") const {
    return Words{"env", "XDG_CACHE_HOME=" + home_.path(),
                 "PERFSLICE_TRANSLATOR=statistics," + switches} +
           command;
  }

  CachedRun count(const Words& command, const Words& options = {}, const std::string& switches = "",
                  const Words& wrapper = {}) const {
    const TempDir folder;
    const Words events =
        options.size() > 1 ? Words{} : Words{"-I", "1k:instructions", "-e", "branches"};
    CachedRun counted = {
        run(wrapper +
            with_cache(translate_command(events + options +
                                         Words{"--format", "csv", "-o", folder.path("rows"), "--"} +
                                         command),
                       switches))};
    counted.rows = Csv(folder.read("rows")).anonymous_rows();
    for (const std::string& line : lines_of(counted.err)) {
      if (!line.ends_with(" fragments")) continue;
      counted.translated += number_after(" translated ", line);
      counted.loaded += number_after(" loaded ", line);
    }
    return counted;
  }

  std::vector<fs::path> files() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }
  uint64_t bytes_used() const {
    uint64_t bytes = 0;
    for (const fs::path& file : files()) bytes += fs::file_size(file);
    return bytes;
  }
  std::string doctor() const {
    const std::string all = run(with_cache({perfslice_path(), "doctor"})).out;
    return all.substr(all.find("translation-cache"));
  }

  // Returns how many fragments it loaded.
  uint64_t expect_right_counts(const Words& wrapper = {}) const {
    const CachedRun cached = count(command_, {}, "", wrapper);
    EXPECT_EQ(cached.status, 0) << cached;
    EXPECT_EQ(cached.rows, count(command_, {"--no-cache"}).rows);
    return cached.loaded;
  }

  const TempDir home_;
  const std::string folder_ = home_.path("perfslice");
  // Its counts do not depend on where it is loaded.
  const Words command_ = {program("movable")};
};

TEST_F(DiskCache, AWarmRunTranslatesNextToNothingAndCountsTheSameAtOtherAddresses) {
  const std::vector<std::pair<Words, std::string>> settings = {
      {{"-I", "1k:instructions", "-e", "branches"}, ""},
      {{"-I", "10k:instructions", "-e", "instructions"}, "no-loop-guards,no-rotate-checks"},
      {{"-I", "100:branches", "-e", "instructions,loads,stores,calls"}, ""},
      {{"-I", "777:instructions", "-e", "taken-branches"}, "no-late-pairing"},
      {{"-e", "instructions,branches"}, "no-near-addressing"}};
  for (const auto& [options, switches] : settings) {
    SCOPED_TRACE(options[1] + " " + switches);
    const CachedRun reference = count(command_, options + Words{"--no-cache"}, switches);
    const CachedRun cold = count(command_, options, switches);
    const CachedRun warm = count(command_, options, switches);
    EXPECT_EQ(cold.loaded, 0) << "other settings need other code";
    EXPECT_GT(warm.loaded, 100) << warm;
    EXPECT_LT(warm.translated, cold.translated / 10);
    EXPECT_EQ(cold.rows, reference.rows);
    EXPECT_EQ(warm.rows, reference.rows);
    EXPECT_EQ(warm.out, run(command_).out);
  }
}

TEST_F(DiskCache, ADynamicProgramRepeatsItsCounts) {
  if (!can_fix_addresses()) GTEST_SKIP() << "addresses cannot be fixed here";
  const Words sort = {"sort", TEST_SOURCES "/disk_cache_test.cc", "--parallel=1", "-S1M"};
  const CachedRun cold = count(sort, {"--reproducible"});
  const CachedRun warm = count(sort, {"--reproducible"});
  EXPECT_GT(warm.loaded, 1000);
  EXPECT_EQ(warm.rows, cold.rows);
}

TEST_F(DiskCache, TheProcessesOfOneRunShareTranslations) {
  const uint64_t once = count({"sh", "-c", command_[0] + "; :"}, {"--no-cache"}).translated;
  const CachedRun thrice = count({"sh", "-c", "for i in 1 2 3; do " + command_[0] + "; done"});
  EXPECT_GT(thrice.loaded, 200);
  EXPECT_LT(thrice.translated, once + 200);
}

TEST_F(DiskCache, ARebuiltProgramNeverRunsOldCode) {
  const std::string file = home_.path("answer");
  for (const int answer : {1, 2, 3, 1}) {
    const Result built =
        run({"cc", "-nostdlib", "-static", "-Wl,--build-id=0x1234", "-o", file + ".new",
             "-DANSWER=" + std::to_string(answer), "-DROUNDS=" + std::to_string(100 * answer),
             (TEST_SOURCES "/programs/answer.S")});
    ASSERT_EQ(built.status, 0) << built;
    // The inode and the times stay too.
    run(in_shell(R"(cat "$1.new" >"$1"; chmod +x "$1"; touch -d @1 "$1")", {file}));
    const CachedRun counted = count({file}, {"-e", "instructions"});
    EXPECT_EQ(counted.status, answer);
    EXPECT_THAT(counted.rows, testing::ElementsAre(HasSubstr(std::to_string(24 + 200 * answer))));
    EXPECT_EQ(files().size(), 1) << "the versions should meet in one cache file";
  }
}

TEST_F(DiskCache, DamageCostsOnlyTimeAndIsRepaired) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  count(command_);
  for (int round = 0; round < 12; ++round) {
    for (const fs::path& file : files()) {
      std::string bytes = read_whole(file);
      const size_t at = round < 4 ? round * 4 : random() % bytes.size();
      if (round % 3 == 0) bytes.resize(at);
      if (round % 3 == 1) bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
      if (round % 3 == 2) bytes.insert(at, "junk");
      std::ofstream(file) << bytes;
    }
    expect_right_counts();
    EXPECT_LT(count(command_).translated, 20) << round;
  }
}

TEST_F(DiskCache, ParallelRunsAndKilledOnesLeaveItUsable) {
  const std::string script =
      R"(for i in 1 2 3 4 5 6; do "$@" & [ $i -gt 3 ] || { sleep 0.00$i; kill -9 $!; }; done; wait)";
  const Result result = run(with_cache(in_shell(
      script,
      translate_command(Words{"-I", "1k:instructions", "-e", "branches", "--"} + command_))));
  EXPECT_THAT(result.out, HasSubstr(run(command_).out));
  EXPECT_GT(expect_right_counts(), 100);
}

TEST_F(DiskCache, ItIsPrivate) {
  count(command_, {}, "", {"sh", "-c", R"(umask 0; exec "$@")", "sh"});
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  const fs::path file = files().at(0);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  fs::permissions(file, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(expect_right_counts(), 0);
  fs::permissions(file, fs::perms::others_write, fs::perm_options::remove);
  fs::permissions(folder_, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(expect_right_counts(), 0);
  EXPECT_THAT(doctor(), HasSubstr("other users may write to it"));
}

TEST_F(DiskCache, AnotherUsersIsNotUsed) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give files away";
  count(command_);
  ASSERT_EQ(chown(files().at(0).c_str(), 1, 1), 0);
  EXPECT_EQ(expect_right_counts(), 0);
  ASSERT_EQ(chown(folder_.c_str(), 1, 1), 0);
  EXPECT_THAT(doctor(), HasSubstr("belongs to another user"));
}

TEST_F(DiskCache, ALinkOrAPipeInItsPlaceIsLeftAlone) {
  count(command_);
  const fs::path file = files().at(0);
  fs::remove(file);
  fs::create_symlink(home_.write("precious", "text"), file);
  EXPECT_EQ(expect_right_counts(), 0);
  EXPECT_EQ(home_.read("precious"), "text");
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), S_IRWXU), 0);
  EXPECT_EQ(expect_right_counts(), 0);
}

TEST_F(DiskCache, AFolderThatCannotBeMadeCostsOnlyTime) {
  home_.write("perfslice", "a file");
  EXPECT_EQ(expect_right_counts(), 0);
  EXPECT_THAT(doctor(), HasSubstr("it is not a folder"));
}

TEST_F(DiskCache, AFullOrReadOnlyDiskCostsOnlyTime) {
  const auto after = [&](const std::string& mount) {
    return Words{"unshare", "-rm", "sh", "-c", mount + R"( && exec "$@")", home_.path()};
  };
  const Words tiny = after(R"(mount -t tmpfs -o size=8k,mode=700 none "$0")");
  if (run(tiny + Words{"true"}).status != 0) GTEST_SKIP() << "nothing can be mounted here";
  EXPECT_EQ(expect_right_counts(tiny), 0);

  const Words read_only = after(R"(mount -o bind,ro "$0" "$0")");
  EXPECT_EQ(expect_right_counts(read_only), 0);
  count(command_);
  EXPECT_GT(expect_right_counts(read_only), 100);
}

TEST_F(DiskCache, ALimitOnFileSizesDoesNotKillTheProgram) {
  const CachedRun counted =
      count({"sh", "-c", "ulimit -f 1; " + command_[0] + " | cat >/dev/null"});
  EXPECT_EQ(counted.status, 0) << counted;
  EXPECT_THAT(counted.err, testing::Not(HasSubstr("limit")));
}

TEST_F(DiskCache, TheOldestFilesGoWhenItIsFull) {
  count(command_);
  const fs::path oldest = files().at(0);
  run({"touch", "-d", "@1", oldest});
  home_.write("perfslice/not-ours", "text");
  for (const std::string event : {"branches", "loads", "stores", "calls", "returns"}) {
    count({"sh", "-c", ":"}, {"-e", event}, "disk=1");
    EXPECT_LE(bytes_used(), 1 << 20);
  }
  EXPECT_FALSE(fs::exists(oldest));
  EXPECT_TRUE(home_.has("perfslice/not-ours"));
}

TEST_F(DiskCache, NeitherNoCacheNorDoctorTouchesIt) {
  count(command_, {"--no-cache"});
  EXPECT_THAT(doctor(), HasSubstr(folder_ + " holds 0 MB, of at most 512"));
  EXPECT_FALSE(fs::exists(folder_));
  count(command_);
  EXPECT_EQ(count(command_, {"--no-cache"}).loaded, 0);
}

TEST_F(DiskCache, AChildInAnEmptyChrootIsCounted) {
  fs::copy(command_[0], home_.path("movable"));
  const Words jailed = {"unshare", "-r", "--root", home_.path(), "/movable"};
  if (run(jailed).status != 0) GTEST_SKIP() << "there are no user namespaces here";
  const CachedRun counted = count(jailed, {"-e", "instructions"});
  EXPECT_EQ(counted.status, 0);
  EXPECT_THAT(counted.err, testing::Not(HasSubstr("natively")));
  EXPECT_THAT(counted.err, HasSubstr("(movable) translated"));
}

}  // namespace
}  // namespace perfslice::test
