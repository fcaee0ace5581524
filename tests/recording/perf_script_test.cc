// perf.data, as we and perf read it.
#include <filesystem>
#include <map>
#include <sstream>

#include "recording/commands.h"

namespace perfslice::test {
namespace {

// Holds our totals of a file against the sums of the periods that `perf script` prints.
void expect_agreement_with_perf(const std::string& path) {
  const Result ours = run({perfslice_path(), "report", path, "--totals", "--format", "csv"});
  ASSERT_EQ(ours.status, 0) << ours;
  const Result script =
      run({"perf", "script", "-f", "--no-itrace", "-i", path, "-F", "period,event"});
  std::map<std::string, uint64_t> sums;
  std::istringstream lines(script.out);
  std::string event;
  for (uint64_t period = 0; lines >> period >> event;) {
    event.pop_back();
    // We merge the kinds of core.
    if (event.starts_with("cpu_")) event = fields_of(event, '/').at(1);
    sums[event] += period;
  }
  // An older perf refuses a longer attr.
  EXPECT_TRUE(!sums.empty() || path.ends_with("attr136.data")) << script;
  for (const auto& [name, sum] : sums) EXPECT_EQ(Csv(ours.out).sum(name), sum) << path;
}

TEST(PerfScript, AgreesOnFilesFromRealPmus) {
  const std::string folder = SOURCE_DIR "/../shared/perf-samples";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is not there";
  if (!is_installed("perf")) GTEST_SKIP() << "perf is not installed";
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".data") expect_agreement_with_perf(entry.path());
  }
}

TEST_F(Commands, PerfScriptAgreesOnFreshFiles) {
  const Words program = {kPhases, "60000000", "1000000", "fork"};
  const std::string path = folder_.path("perf.data");
  for (const Words& options :
       {Words{"-e", "cpu-clock:u,page-faults:u"}, Words{"-z", "-g", "-e", "cpu-clock:u"},
        Words{"-e", "{cpu-clock,page-faults}:uS"}}) {
    const Result perf = run(Words{"env", "perf", "record", "-N", "-o", path} + options + program);
    if (perf.status != 0) GTEST_SKIP() << "perf cannot record here: " << perf.err;
    expect_agreement_with_perf(path);
    EXPECT_EQ(report_csv({"--by-function", path}).texts("function").at(0), "first_phase");
    const Csv totals = report_csv({"--totals", path});
    EXPECT_EQ(report_csv({"-I", "1ms", path}).sum(totals.header()[3]),
              totals.sum(totals.header()[3]));
  }
}

TEST_F(Commands, APartOfPerfsFolderIsNotTakenForARunWithoutSamples) {
  const Result perf = run({"env", "perf", "record", "-N", "--threads", "-e", "cpu-clock:u", "-o",
                           folder_.path("parts"), "true"});
  if (perf.status != 0) GTEST_SKIP() << "perf cannot record here: " << perf.err;
  std::filesystem::copy(folder_.path("parts/data"), folder_.path("alone"));
  EXPECT_THAT(report({"alone"}).err, HasSubstr("name the whole folder"));
}

}  // namespace
}  // namespace perfslice::test
