// Basic-block vectors are those that follow from single-stepping, and SimPoints stand for them.
#include <map>
#include <numeric>

#include "translate/paths.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

using Vector = std::map<uint64_t, uint64_t>;

std::vector<Vector> parse_vectors(const std::string& text) {
  std::vector<Vector> vectors;
  for (const std::string& line : lines_of(text)) {
    EXPECT_THAT(line, testing::MatchesRegex("T(:[1-9][0-9]*:[1-9][0-9]* ?)+"));
    Vector& vector = vectors.emplace_back();
    const Words fields = fields_of(line, ':');
    for (size_t at = 1; at + 1 < fields.size(); at += 2) {
      EXPECT_TRUE(vector.emplace(std::stoull(fields[at]), std::stoull(fields[at + 1])).second);
    }
  }
  return vectors;
}

std::vector<uint64_t> sums_of(const std::vector<Vector>& vectors) {
  std::vector<uint64_t> sums;
  for (const Vector& vector : vectors) {
    sums.push_back(0);
    for (const auto& [block, count] : vector) sums.back() += count;
  }
  return sums;
}

class VectorRecording {
 public:
  VectorRecording(const Words& options, const Words& command, int status = 0) {
    const Result result =
        perfslice_with(Words{"record", "--bbv", "-o", path_} + options + Words{"--"} + command);
    EXPECT_EQ(result.status, status) << result;
  }

  const TempDir& folder() const { return folder_; }
  std::string report(const Words& options) const {
    const Result result = perfslice_with(Words{"report", path_} + options);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }
  Csv rows(const Words& options = {}) const {
    return Csv(report(Words{"--format", "csv"} + options));
  }
  std::vector<Vector> vectors(const Words& options = {}) const {
    return parse_vectors(report(Words{"--format", "bbv"} + options));
  }

  // Each thread has its file, whose lines sum to its rows.
  void expect_exact_sums() const {
    report({"--format", "bbv", "-o", folder_.path("bb")});
    std::vector<std::vector<uint64_t>> wanted;
    std::vector<std::vector<uint64_t>> sums;
    for (const Csv& thread : rows().threads()) {
      wanted.push_back(thread.numbers("instructions"));
      std::erase(wanted.back(), 0);
      const std::string name = sums.empty() ? "bb" : "bb." + std::to_string(sums.size() + 1);
      sums.push_back(sums_of(parse_vectors(folder_.read(name))));
    }
    EXPECT_THAT(sums, testing::UnorderedElementsAreArray(wanted));
  }

 private:
  TempDir folder_;
  std::string path_ = folder_.path("run.slices");
};

using ExactVectors = BesideStepping;

TEST_P(ExactVectors, GoWithTheSameRowsWhateverIsCounted) {
  const std::vector<Vector> vectors =
      VectorRecording({"-I", "97:instructions"}, command_).vectors();
  for (const Words& options : std::vector<Words>{
           {"-I", "97:instructions", "-e",
            "branches,conditional-branches,taken-branches,calls,returns,loads,stores,syscalls"},
           {"-I", "97:instructions", "-e", "model/cycles/,loads", "--reproducible"},
           {"-I", "1:syscalls", "-e", "instructions"},
           {"-I", "13:taken-branches", "-e", "instructions,stores"},
           {"-I", "150:model/cycles/", "-e", "instructions", "--reproducible"}}) {
    SCOPED_TRACE(testing::PrintToString(options));
    const VectorRecording recording(options, command_);
    recording.expect_exact_sums();
    EXPECT_TRUE(same_lines(recording.rows().anonymous_rows(),
                           translate(options, command_).csv.anonymous_rows()));
    if (options[1] == "97:instructions") {
      EXPECT_TRUE(recording.vectors() == vectors);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Programs, ExactVectors, testing::ValuesIn(sources_in("exact")),
                         BesideStepping::name);

// A block begins after each branch, and a system call is one of its own. Ids go by address.
TEST(Vectors, AreThoseOfSingleStepping) {
  const std::string reason = unavailable("step");
  if (!reason.empty()) GTEST_SKIP() << reason;
  constexpr size_t kPeriod = 101;
  for (const char* name : {"jump_table", "loop_jrcxz"}) {
    const Csv steps = trace_of({"--engine", "step", "--disassemble"}, {program(name)});
    const Words addresses = steps.texts("address");
    const Words texts = steps.texts("instruction");
    std::vector<Vector> by_address((steps.size() + kPeriod - 1) / kPeriod);
    std::map<uint64_t, uint64_t> ids;
    uint64_t block = 0;
    for (size_t at = 0; at < steps.size(); ++at) {
      if (block == 0 || texts[at] == "syscall") block = std::stoull(addresses[at], nullptr, 16);
      ids[block] = 0;
      ++by_address[at / kPeriod][block];
      for (const char* ending : {"j", "notrack j", "call", "ret", "loop", "syscall"}) {
        if (texts[at].starts_with(ending)) block = 0;
      }
    }
    for (uint64_t next = 0; auto& [address, id] : ids) id = ++next;
    std::vector<Vector> wanted;
    for (const Vector& vector : by_address) {
      wanted.emplace_back();
      for (const auto& [address, count] : vector) wanted.back()[ids[address]] = count;
    }
    EXPECT_TRUE(VectorRecording({"-I", "101:instructions"}, {program(name)}).vectors() == wanted)
        << name;
  }
}

TEST(Vectors, SumExactlyAmongThreadsSignalsAndKills) {
  const Words options = {"-I", "100k:instructions"};
  for (const char* name : {"async_signals", "eintr_restart", "jit", "process_chain"}) {
    SCOPED_TRACE(name);
    VectorRecording({"-I", "10M:instructions"}, {program(name)}).expect_exact_sums();
  }
  VectorRecording({"-I", "10M:instructions"}, {program("fatal_signals")}, 137).expect_exact_sums();
  VectorRecording(options, subject({"threads", "3"})).expect_exact_sums();
  VectorRecording({"-I", "20k:cycles", "-e", "branches"}, subject({"threads", "3"}))
      .expect_exact_sums();
  VectorRecording(
      options, {"timeout", "--foreground", "-sKILL", "0.1", "sh", "-c", "while :; do :; done"}, 137)
      .expect_exact_sums();
}

TEST(Vectors, IdsDoNotDependOnAddressesOrOnTheCache) {
  const Words options = {"-I", "50k:instructions", "--reproducible"};
  const Words command = {"sort", "--version"};
  // The cache is mapped first, so its size moves every library.
  const auto vectors = [&](const char* cache) {
    const Tuning tuning(cache);
    return VectorRecording(options, command).vectors();
  };
  EXPECT_GT(vectors("cache=9").size(), 2);
  EXPECT_TRUE(vectors("cache=1") == vectors("cache=9"));
}

TEST(Vectors, MergeIntoThoseOfALongerInterval) {
  const Words command = {program("nested_calls")};
  EXPECT_TRUE(
      VectorRecording({"-I", "100:instructions"}, command).vectors({"-I", "700:instructions"}) ==
      VectorRecording({"-I", "700:instructions"}, command).vectors());
}

TEST(SimPoints, FindEachLoopOfAProgramAndPredictItsCycles) {
  const VectorRecording recording({"-I", "10k:instructions", "-e", "model/cycles/"},
                                  {program("three_loops")});
  const std::string prefix = recording.folder().path("out");
  const Csv errors(recording.report({"--simpoints", prefix, "--format", "csv"}));
  const std::string points = read_whole(prefix + ".simpoints");
  const Words weights = lines_of(read_whole(prefix + ".weights"));
  const std::vector<uint64_t> cycles = recording.rows().numbers("model/cycles/");

  // The loops run for 20, 30 and 50 intervals.
  std::array<double, 3> shares = {};
  double predicted = 0;
  for (size_t cluster = 0; const std::string& line : lines_of(points)) {
    const size_t interval = std::stoull(line);
    EXPECT_EQ(line, std::to_string(interval) + " " + std::to_string(cluster));
    EXPECT_EQ(fields_of(weights.at(cluster), ' ').at(1), std::to_string(cluster));
    const double weight = std::stod(weights[cluster++]);
    shares[interval < 20 ? 0 : interval < 50 ? 1 : 2] += weight;
    predicted += weight * static_cast<double>(cycles.at(interval)) / 10'000;
  }
  EXPECT_LE(weights.size(), 10);
  EXPECT_THAT(shares, testing::Pointwise(testing::DoubleNear(0.001), {0.2, 0.3, 0.5}));
  EXPECT_NEAR(predicted, static_cast<double>(recording.rows().sum("model/cycles/")) / 1e6,
              predicted * 0.01);
  EXPECT_NEAR(std::stod(errors.texts("simpoints").at(0)), predicted, predicted * 0.001);

  recording.report({"--simpoints", prefix});
  EXPECT_EQ(read_whole(prefix + ".simpoints"), points);
  recording.report({"--simpoints", prefix, "--max-k", "1"});
  EXPECT_EQ(read_whole(prefix + ".weights"), "1.000000000 0\n");
}

TEST(Vectors, TheGoldenFileOpensForEver) {
  const std::string path = TEST_SOURCES "/../recording/golden/version-1-vectors";
  EXPECT_EQ(perfslice_with({"report", path + ".slices", "--format", "bbv"}).out,
            read_whole(path + ".bb"));
}

TEST(Vectors, BadInputGetsItsCause) {
  const VectorRecording recording({"-I", "100:instructions"}, {program("plain_loop")});
  const std::string path = recording.folder().path("run.slices");
  const std::string plain = TEST_SOURCES "/../recording/golden/version-1-events.slices";
  for (const auto& [arguments, cause] : std::vector<std::pair<Words, std::string>>{
           {{"record", "--bbv", "true"}, "needs an event clock"},
           {{"record", "--bbv", "-I", "1M:instructions", "--engine", "perf", "true"},
            "translate engine"},
           {{"report", plain, "--format", "bbv"}, "record it with --bbv"},
           {{"report", path, "--format", "bbv", "-I", "150:instructions"}, "only into multiples"},
           {{"report", path, "--format", "bbv", "--tid", "1"}, "no such thread"},
           {{"report", path, "--simpoints", path + "/x"}, "cannot write"},
           {{"report", path, "--simpoints", path, "--max-k", "0"}, "is not from 1"},
           {{"report", path, "--seed", "1"}, "add --simpoints"},
           {{"report", path, "--skip", "1"}, "are for a trace"},
       }) {
    const Result result = perfslice_with(arguments);
    EXPECT_EQ(result.status, 125) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace perfslice::test
