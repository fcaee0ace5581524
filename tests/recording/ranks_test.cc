// The recordings of a parallel job.
#include <csignal>
#include <filesystem>

#include "recording/commands.h"

namespace perfslice::test {
namespace {

TEST_F(Recorded, EachLaunchersRankNamesTheFile) {
  for (const std::string setting : {"OMPI_COMM_WORLD_RANK=1", "PMI_RANK=2", "SLURM_PROCID=3"}) {
    run(Words{"env", setting} +
        perfslice({"record", "-o", "%r.%%", "--engine", "translate", "true"}));
    EXPECT_TRUE(folder_.has(setting.substr(setting.size() - 1) + ".%"));
  }
}

TEST_F(Recorded, RanksUnderMpirunShowTheirImbalance) {
  if (!is_installed("mpirun.openmpi")) GTEST_SKIP() << "Open MPI is not installed";
  const Result job = run(
      Words{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:3",
            "-n", "3"} +
      perfslice(Words{"record", "-o", "run.%h.%r.slices"} + kExactly +
                Words{"sh", "-c", "exec " + kPhases + " $((OMPI_COMM_WORLD_RANK + 1))0000000 1"}));
  ASSERT_EQ(job.status, 0) << job;
  Words files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
    files.push_back(entry.path());
  const Csv ranks = report_csv(files);
  EXPECT_THAT(ranks.numbers("rank"), testing::ElementsAre(0, 1, 2));
  EXPECT_NEAR(std::stod(ranks.texts("imbalance:instructions:u").at(2)), 50, 2);
  EXPECT_THAT(report(files).out, ContainsRegex("imbalance +(49|50)\\.[0-9]+%"));
}

TEST_F(Recorded, MissingAndRepeatedRanksArePointedOut) {
  for (const std::string rank : {"0", "1", "1"}) {
    run(Words{"env", "PMI_SIZE=3", "PMI_RANK=" + rank} +
        perfslice({"record", "-o", "%r", "--engine", "translate", "true"}));
  }
  EXPECT_THAT(report({"0", "1", "1.old"}).out,
              AllOf(HasSubstr("rank 1 is in more than one file"),
                    HasSubstr("without a file: 1 of 3, the first being 2"),
                    ContainsRegex("total [ 0-9,]+ lost")));
  const std::string whole = folder_.read("1");
  folder_.write("cut", whole.substr(0, whole.size() - 30));
  EXPECT_THAT(report({"0", "cut"}).out, ContainsRegex("total [ 0-9,]+ lost"));
}

TEST_F(Recorded, ASecondRecorderOfOneFileIsRefused) {
  for (const bool replaces : {false, true}) {
    Process first(
        perfslice(Words{"record", "-o", "f"} + kExactly + Words{kPhases, "1", "1", "wait"}));
    ASSERT_TRUE(eventually([&] {
      return first.out() == "waiting\n" && folder_.has("f.old") == replaces &&
             !folder_.read("f").empty();
    }));
    const Result second = record("f", {"echo", "ran"});
    EXPECT_EQ(second.status, 125);
    EXPECT_EQ(second.out, "");
    EXPECT_THAT(second.err, HasSubstr("another process is recording"));
    kill(first.pid(), SIGTERM);
    first.wait();
    EXPECT_THAT(report({"f", "--totals"}).out,
                AllOf(HasSubstr("ended by signal 15"), Not(HasSubstr("incomplete"))));
  }
}

}  // namespace
}  // namespace perfslice::test
