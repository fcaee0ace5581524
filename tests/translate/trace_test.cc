// `perfslice trace` lists what single-stepping sees, and `report` the same from its stored form.
#include <map>
#include <regex>

#include "translate/paths.h"

namespace perfslice::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const Words kStep = {"--engine", "step"};

Words part_of(const Words& lines, size_t skip, size_t count) {
  const size_t begin = std::min(skip, lines.size());
  return {lines.begin() + begin, lines.begin() + std::min(begin + count, lines.size())};
}

void store_trace(const std::string& path, const Words& options, const Words& command) {
  const Result result =
      perfslice_with(Words{"trace", "-o", path} + options + Words{"--"} + command);
  EXPECT_EQ(result.status, 0) << result;
}

Csv expanded(const std::string& path, const Words& options = {}) {
  const Result result = perfslice_with(Words{"report", path, "--format", "csv"} + options);
  EXPECT_EQ(result.status, 0) << result.err;
  return Csv(result.out);
}

// Every thread's lines count its instructions from 0, without a gap.
void expect_whole_threads(const Csv& trace) {
  for (const Csv& thread : trace.threads()) {
    const std::vector<uint64_t> indices = thread.numbers("index");
    for (size_t at = 0; at < indices.size(); ++at) ASSERT_EQ(indices[at], at);
  }
}

using ExactTrace = BesideStepping;

TEST_P(ExactTrace, IsThatOfSingleStepping) {
  const std::string stepped = folder_.path("stepped.trace");
  store_trace(stepped, kStep + Words{"--reproducible"}, command_);
  const Words options = {"--disassemble", "--symbols"};
  const Words instructions = expanded(stepped, options).anonymous_rows();
  ASSERT_EQ(instructions.size(), number_after("expect: instructions=", read_whole(GetParam())));

  for (const char* tuning : {"", "no-late-pairing", "no-superblocks,no-linking,no-flag-liveness"}) {
    const Tuning switches(tuning);
    EXPECT_TRUE(same_lines(trace_of(options + Words{"--reproducible"}, command_).anonymous_rows(),
                           instructions))
        << tuning;
  }
  for (const char* what : {"branches", "calls"}) {
    EXPECT_TRUE(same_lines(trace_of({"--reproducible", "--what", what}, command_).anonymous_rows(),
                           expanded(stepped, {"--what", what}).anonymous_rows()))
        << what;
  }
  const Csv calls = trace_of({"--what", "syscalls"}, command_);
  const Csv stepped_calls = expanded(stepped, {"--what", "syscalls"});
  for (const char* column : {"index", "address", "name"}) {
    EXPECT_EQ(calls.texts(column), stepped_calls.texts(column));
  }

  // This code differs, as it also writes addresses.
  const std::string memory = folder_.path("memory.trace");
  store_trace(memory, {"--reproducible", "--what", "memory"}, command_);
  EXPECT_TRUE(same_lines(
      expanded(memory, options + Words{"--what", "instructions"}).anonymous_rows(), instructions));
}

INSTANTIATE_TEST_SUITE_P(Programs, ExactTrace, testing::ValuesIn(sources_in("exact")),
                         BesideStepping::name);

TEST(Tracing, NarrowsToTheSameLinesLiveAndStored) {
  const TempDir folder;
  const std::string whole = folder.path("whole.trace");
  for (const auto& [what, name] :
       {std::pair("instructions", "segv_resume"), std::pair("branches", "nested_calls"),
        std::pair("memory", "rep_strings")}) {
    const Words options = {"--reproducible", "--what", what};
    const Words command = {program(name)};
    const Words all = trace_of(options, command).anonymous_rows();
    store_trace(whole, options, command);
    ASSERT_TRUE(same_lines(expanded(whole).anonymous_rows(), all)) << what;

    for (const size_t skip : {size_t{1}, all.size() / 3, all.size()}) {
      const Words range = {"--skip", std::to_string(skip), "--count", "50"};
      SCOPED_TRACE(testing::PrintToString(options + range));
      const Words wanted = part_of(all, skip, 50);
      EXPECT_TRUE(same_lines(trace_of(options + range, command).anonymous_rows(), wanted));
      EXPECT_TRUE(same_lines(expanded(whole, range).anonymous_rows(), wanted));
      store_trace(folder.path("part.trace"), options + range, command);
      EXPECT_TRUE(same_lines(expanded(folder.path("part.trace")).anonymous_rows(), wanted));
    }
  }
}

TEST(Tracing, BranchesTellWhereTheNextInstructionLies) {
  const Words command = {program("jump_table")};
  const Words addresses = trace_of({}, command).texts("address");
  const Csv branches = trace_of({"--what", "branches"}, command);
  ASSERT_THAT(branches.header(),
              ElementsAre("pid", "tid", "index", "address", "target", "kind", "taken"));
  const std::vector<uint64_t> indices = branches.numbers("index");
  const std::vector<uint64_t> taken = branches.numbers("taken");
  const Words targets = branches.texts("target");
  for (size_t at = 0; at < indices.size(); ++at) {
    ASSERT_EQ(addresses[indices[at] + 1] == targets[at], taken[at] == 1) << at;
  }
  EXPECT_THAT(branches.texts("kind"), Contains("indirect-jump"));
  EXPECT_EQ(branches.sum("taken"),
            translate({"-e", "taken-branches"}, command).csv.sum("taken-branches"));
}

TEST(Tracing, AccessesAreThoseThatTheSourceDerives) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this CPU has no AVX2";
  const std::string source = read_whole(TEST_SOURCES "/programs/traced_accesses.S");
  const std::regex access(R"((load|store|modify) \d+ \d+)");
  const Words wanted(std::sregex_token_iterator(source.begin(), source.end(), access), {});

  const Csv trace = trace_of({"--what", "memory"}, {program("traced_accesses")});
  const Words places = trace.texts("data");
  const uint64_t memory = std::stoull(places.at(0), nullptr, 16) - 1;
  Words lines;
  for (size_t at = 0; at < trace.size(); ++at) {
    lines.push_back(trace.texts("kind")[at] + " " +
                    std::to_string(std::stoull(places[at], nullptr, 16) - memory) + " " +
                    trace.texts("size")[at]);
  }
  EXPECT_EQ(lines, wanted);
}

TEST(Tracing, SystemCallsHaveTheirArgumentsAndResults) {
  const Csv calls =
      trace_of({"--what", "syscalls"}, {"sh", "-c", "echo hello; exec /bin/false"}, 1);
  std::map<std::string, size_t> last;
  for (size_t at = 0; const std::string& name : calls.texts("name")) last[name] = at++;
  EXPECT_EQ(calls.texts("arg2").at(last.at("write")), "0x6");
  EXPECT_EQ(calls.texts("result").at(last.at("write")), "6");
  EXPECT_EQ(calls.texts("result").at(last.at("execve")), "");
  EXPECT_EQ(last.at("exit_group"), calls.size() - 1);
  EXPECT_EQ(calls.texts("arg0").back(), "0x1");

  const Words command = {program("segv_resume")};
  EXPECT_EQ(trace_of({"--what", "syscalls", "--skip", "2", "--count", "3"}, command).texts("index"),
            part_of(trace_of({"--what", "syscalls"}, command).texts("index"), 2, 3));
}

TEST(Tracing, SignalsChildrenAndExecAreThoseOfSingleStepping) {
  const std::string reason = unavailable("step");
  if (!reason.empty()) GTEST_SKIP() << reason;
  const auto by_thread = [](const Words& engine) {
    std::vector<Words> threads;
    for (const Csv& thread : trace_of(engine, {program("signals_and_children")}).threads()) {
      threads.push_back(thread.anonymous_rows());
    }
    std::ranges::sort(threads);
    return threads;
  };
  const std::vector<Words> threads = by_thread({});
  EXPECT_GT(threads.size(), 1);
  EXPECT_EQ(threads, by_thread(kStep));
}

TEST(Tracing, ThreadsAndProgramsEachCountFromZero) {
  const Csv trace =
      trace_of({}, in_shell(R"("$@"; exec "$@")", subject({"threads", "1", "1", "1"})));
  EXPECT_EQ(trace.threads().size(), 2 + 2 * 3);
  expect_whole_threads(trace);
  for (const Csv& thread :
       trace_of({"--skip", "5", "--count", "2"}, subject({"threads", "3"})).threads()) {
    EXPECT_THAT(thread.numbers("index"), ElementsAre(5, 6));
  }
}

TEST(Tracing, AFullCodeCacheLosesNothing) {
  const Words options = {"--reproducible", "--what", "calls,returns"};
  const Words command = {"sort", "--version"};
  const auto indices = [&](const char* cache) {
    const Tuning tuning(cache);
    return trace_of(options, command).texts("index");
  };
  EXPECT_TRUE(same_lines(indices("cache=1"), indices("cache=9")));
}

TEST(Tracing, NamesOutlastTheBinary) {
  const TempDir folder;
  const Words command = {folder.write("a,\"\x1b", read_whole(program("nested_calls")), 0755)};
  const Words options = {"--symbols", "--disassemble"};
  const Csv live = trace_of(options, command);
  store_trace(folder.path("run.trace"), {}, command);
  std::filesystem::remove(command[0]);
  EXPECT_TRUE(same_lines(expanded(folder.path("run.trace"), options).anonymous_rows(),
                         live.anonymous_rows()));
  EXPECT_EQ(live.texts("function")[0], "_start");
  EXPECT_EQ(live.texts("instruction").back(), "syscall");
  EXPECT_THAT(live.texts("file"), Each(folder.path("a,\"\\x1b")));
}

TEST(Tracing, TheProgramOutlivesAReaderThatLeaves) {
  const Result result = run(in_shell(R"({ "$@"; echo "status $?" >&2; } | head -n 3)",
                                     {perfslice_path(), "trace", "-o", "-", "--", "sh", "-c",
                                      "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exit 7"}));
  EXPECT_EQ(lines_of(result.out).size(), 3);
  EXPECT_EQ(result.err, "status 7\n");
}

TEST(Tracing, LinesComeWhileTheProgramWaits) {
  const Process tool(
      {perfslice_path(), "trace", "--what", "syscalls", "-o", "-", "--", "sleep", "600"});
  EXPECT_TRUE(eventually([&] { return tool.out().find("munmap") != std::string::npos; }));
}

TEST(Tracing, ACutFileGivesItsWholeChunks) {
  const TempDir folder;
  store_trace(folder.path("run.trace"), {}, {program("plain_loop")});
  const std::string whole = folder.read("run.trace");
  const Result result = perfslice_with(
      {"report", folder.write("cut", whole.substr(0, whole.size() - 30)), "--count", "1"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(lines_of(result.out).size(), 2);
  EXPECT_THAT(result.err, HasSubstr("is incomplete"));
}

// The files of a released version must never be replaced.
TEST(Tracing, GoldenFilesOpenForEver) {
  for (const std::string name : {"memory", "branches"}) {
    const std::string path = TEST_SOURCES "/../recording/golden/version-1-" + name;
    EXPECT_EQ(perfslice_with({"report", path + ".trace", "--format", "csv", "--symbols"}).out,
              read_whole(path + ".csv"));
  }
}

TEST(Tracing, BadInputGetsItsCause) {
  const TempDir folder;
  const std::string path = folder.path("run.trace");
  store_trace(path, {"--what", "branches", "--skip", "10"}, {program("plain_loop")});
  for (const auto& [arguments, cause] : std::vector<std::pair<Words, std::string>>{
           {{"trace"}, "no command"},
           {{"trace", "--what", "branchs", "true"}, "did you mean 'branches'"},
           {{"trace", "--what", "memory,calls", "true"}, "not one kind"},
           {{"trace", "--count", "many", "true"}, "--count"},
           {{"trace", "--engine", "perf", "true"}, "cannot trace"},
           {{"trace", "-I", "1", "true"}, "perfslice stat"},
           {{"report", path, "--what", "calls"}, "holds only --what branches --skip 10"},
           {{"report", path, "--skip", "9"}, "--skip of at least"},
           {{"report", path, "--totals"}, "has no counts"},
           {{"report", path, "-o", path}, "would overwrite"},
           {{"diff", path, path}, "holds a trace"},
       }) {
    const Result result = perfslice_with(arguments);
    EXPECT_EQ(result.status, 125) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace perfslice::test
