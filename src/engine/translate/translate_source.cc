#include "engine/translate/translate_source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <csignal>
#include "core/error.h"
#include "core/outlived.h"
#include "core/schedule.h"
#include "core/text.h"
#include "engine/translate/channel_reader.h"
#include "engine/translate/configuration.h"
#include "engine/translate/control_configuration.h"
#include "engine/translate/handing_over.h"
#include "engine/translate/shared_session.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/command.h"
#include "os/control.h"
#include "wire/handover.h"

namespace perfslice {
namespace {

using Fate = ChannelReader::Fate;
using wire::ChannelState;
using wire::Departure;

// A thread rings when its ring is half full, so this only sets how soon a few rows appear.
constexpr uint64_t kPollNs = 10'000'000;
constexpr uint64_t kControlPollNs = 500'000;
constexpr uint64_t kLivenessPollNs = 50'000'000;
// How long a child that has been created may take to show itself.
constexpr uint64_t kStragglerNs = 200'000'000;
constexpr uint64_t kGlanceNs = 200'000;
constexpr size_t kMostNamed = 10;

std::string_view explain(Departure why) {
  switch (why) {
    case Departure::kPrivileged:
      return "gains privileges (setuid, setgid or capabilities)";
    case Departure::kOtherArchitecture:
      return "is not an x86-64 program (32-bit, or for another CPU)";
    case Departure::kUnreadable:
      return "is not readable";
    case Departure::kRuntimeUnavailable:
      return "was started where the runtime cannot follow";
    case Departure::kFiltered:
      return "was started under a seccomp filter or other rule that forbids what the runtime needs";
    case Departure::kTraced:
      return "was started under a debugger or tracer, which must see the real program";
    default:
      return "is neither an ELF program nor a script for one";
  }
}

// A few lines of one kind, and how many more there were.
class Roll {
 public:
  void add(std::string line) {
    if (lines_.size() < kMostNamed || lines_.contains(line)) {
      ++lines_[std::move(line)];
    } else {
      ++others_;
    }
  }

  void append_to(std::vector<std::string>& notices, std::string_view others) const {
    for (const auto& [line, count] : lines_) {
      notices.push_back(count == 1 ? line : fmt::format("{} ({} times)", line, count));
    }
    if (others_ != 0) notices.push_back(fmt::format("{} more {}", others_, others));
  }

 private:
  std::map<std::string, size_t> lines_;
  size_t others_ = 0;
};

class TranslateSource : public Source {
 public:
  TranslateSource(const Job& job, const std::vector<HostedEvent>& hosted)
      : job_(job),
        schedule_(job),
        control_(job),
        session_(configuration(job), counting()),
        format_(job, session_->config.events),
        batch_(job.columns.size()) {
    offer_events(hosted, *session_);
    session_->control.alarm_due = job.alarm ? job.alarm->count : 0;
  }

  int32_t start() override;
  Outcome run(Sink& sink) override;

 private:
  static wire::Config configuration(const Job& job) {
    const char* tuning = std::getenv(kTuningVariable);  // NOLINT(concurrency-mt-unsafe)
    return configure_runtime(job, this_cpu(), tuning != nullptr ? tuning : "");
  }

  bool counting() const { return schedule_.counting() && control_.enabled(); }
  // Until counting has once been on, there is nothing to report, not even zeros.
  bool reporting() const { return schedule_.counting() && control_.ever_enabled(); }
  [[noreturn]] void throw_start_failure();
  bool read_channels(Sink& sink);
  void adopt(size_t index, Sink& sink);
  void finish_the_dead(Sink& sink);
  void finish(size_t index, Fate fate, Sink& sink);
  void finish_all(Sink& sink);
  void kill_all(Sink& sink);
  std::optional<Exit> hand_over(Outcome& outcome);

  Job job_;
  Schedule schedule_;
  Control control_;
  SharedSession session_;
  RowFormat format_;
  Batch batch_;
  std::optional<Child> child_;
  std::map<size_t, ChannelReader> readers_;  // By channel.
  std::unordered_set<int32_t> live_tids_;
  KnownMappings mappings_;
  Roll native_children_;
  std::vector<Daemon> daemons_;
};

int32_t TranslateSource::start() {
  const std::string runtime =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(wire::kRuntimeName);
  const Descriptor runtime_file(open(runtime.c_str(), O_PATH | O_CLOEXEC));
  if (!runtime_file) {
    throw Error::from_errno("cannot find " + in_quotes(runtime), errno,
                            "keep it in the same folder as perfslice");
  }

  const std::vector<std::string>& arguments = job_.program.argv;
  const wire::HandoverText handover =
      wire::encode({.argument_count = static_cast<int32_t>(arguments.size()),
                    .session_fd = session_.fd(),
                    .runtime_fd = runtime_file.get()});
  Launch launch = {.program = {runtime, {wire::kRuntimeName, handover.data(), job_.program.path}},
                   .environment = std::vector<std::string>(),
                   .inherited_fds = {session_.fd(), runtime_file.get()},
                   .fixed_addresses = job_.reproducible || job_.model.has_value()};
  std::vector<std::string>& words = launch.program.argv;
  words.insert(words.end(), arguments.begin(), arguments.end());
  for (char** variable = environ; *variable != nullptr; ++variable) words.emplace_back(*variable);
  child_.emplace(launch).exec();
  format_.origin_ns = monotonic_ns() - child_->elapsed_ns() + job_.delay_ns;

  for (;;) {
    const uint32_t doorbell = session_->doorbell;
    pollfd exited = {child_->exit_fd(), POLLIN};
    const bool gone = poll_for({&exited, 1}, 0);
    if (session_->start == wire::Start::kStarted) return child_->pid();
    if (gone) throw_start_failure();
    session_.wait_for_doorbell(doorbell, kPollNs);
  }
}

void TranslateSource::throw_start_failure() {
  const int status = shell_status(child_->wait().wait_status);
  const std::string& path = job_.program.path;
  if (session_->start_error != 0) throw exec_error(path, session_->start_error);
  if (session_->start_refusal != Departure::kNone) {
    throw Error(fmt::format("cannot translate {}: it {}", in_quotes(path),
                            explain(session_->start_refusal)),
                "use --engine perf, which has software events on any machine");
  }
  const std::vector<std::string> notices = session_.notices();
  if (!notices.empty()) throw Error(notices.front());
  throw Error(
      fmt::format("the translator's runtime ended with status {} before the program began", status),
      "check that libzydis is installed and that `ulimit -v` is not low");
}

Outcome TranslateSource::run(Sink& sink) {
  Outcome outcome;
  std::optional<Exit> exit;
  for (uint64_t next_liveness_ns = kLivenessPollNs; !exit;) {
    const uint32_t doorbell = session_->doorbell;
    exit = child_->wait_for(0);
    if (session_->control.limited) {
      outcome.limited = true;
      kill_all(sink);
      exit = child_->wait();
    }
    if (!exit && session_->control.handing == wire::Handing::kReady) exit = hand_over(outcome);
    const bool busy = read_channels(sink);

    const uint64_t now_ns = child_->elapsed_ns();
    if (now_ns >= next_liveness_ns) {
      finish_the_dead(sink);
      next_liveness_ns = now_ns + kLivenessPollNs;
    }
    if (exit) break;
    if (schedule_.take_start(now_ns)) session_->counting = counting();
    control_.serve([&] { session_->counting = counting(); });
    if (const std::optional<uint64_t> tick = schedule_.take_tick(now_ns)) {
      for (auto& [index, reader] : readers_) {
        if (reporting()) reader.sample(batch_, sink);
      }
      sink.tick(*tick);
    }
    if (job_.trace && !sink.wants_trace()) session_->trace_unwanted = true;
    if (busy) continue;
    sink.idle();
    session_.wait_for_doorbell(doorbell, std::min(control_.fd() >= 0 ? kControlPollNs : kPollNs,
                                                  schedule_.wait_ns(child_->elapsed_ns())));
  }
  finish_all(sink);

  outcome.exit = *exit;
  std::ranges::copy(child_->notices(), std::back_inserter(outcome.notices));
  add_control_notices(job_, session_->control, outcome.notices);
  std::ranges::move(session_.notices(), std::back_inserter(outcome.notices));
  control_.add_notices(outcome.notices);
  native_children_.append_to(outcome.notices, "programs ran natively and were not counted");
  if (!daemons_.empty()) outcome.notices.push_back(outlived_notice(daemons_));
  return outcome;
}

// A thread that runs notices the limit at its next check, and ends its process with exact counts.
void TranslateSource::kill_all(Sink& sink) {
  const uint64_t patience_ends_ns = monotonic_ns() + kStragglerNs;
  const uint64_t deadline_ns = patience_ends_ns + 5 * kStragglerNs;
  do {
    read_channels(sink);
    finish_the_dead(sink);
    std::map<uint64_t, bool> running;
    for (const auto& [index, reader] : readers_) {
      running[reader.channel().process] |= !reader.channel().whole;
    }
    for (const auto& [index, reader] : readers_) {
      if (running[reader.channel().process] && monotonic_ns() < patience_ends_ns) continue;
      session_.kill_writer(reader.channel());
    }
    poll_for({}, kGlanceNs);
  } while ((!readers_.empty() || session_->starting != 0) && monotonic_ns() < deadline_ns);
  // It may have gone on to a program that is not counted.
  if (!child_->wait_for(0)) kill(child_->pid(), SIGKILL);
}

std::optional<Exit> TranslateSource::hand_over(Outcome& outcome) {
  if (const int error = stop_on_leaving(child_->pid(), session_->control)) {
    outcome.notices.emplace_back(
        Error::from_errno("the program ran on uncounted, as stopping it takes ptrace", error,
                          "allow that (kernel.yama.ptrace_scope, or --cap-add SYS_PTRACE)")
            .what());
    return std::nullopt;
  }
  siginfo_t info = {};
  TEMP_FAILURE_RETRY(waitid(P_PID, child_->pid(), &info, WSTOPPED | WEXITED | WNOWAIT));
  if (info.si_code != CLD_STOPPED) return std::nullopt;
  outcome.left_stopped = true;
  outcome.stopped_program = text_of(session_->stopped_program);
  return Exit{.elapsed_ns = child_->elapsed_ns()};
}

// Returns whether some thread writes about as fast as we read.
bool TranslateSource::read_channels(Sink& sink) {
  bool busy = false;
  const size_t used = std::min<size_t>(session_->channels_used, wire::Session::kMaxChannels);
  for (size_t index = 0; index < used; ++index) {
    const ChannelState state = session_->states[index];
    if (state != ChannelState::kLive && state != ChannelState::kEnded) continue;
    if (!readers_.contains(index)) adopt(index, sink);
    if (state == ChannelState::kEnded) {
      finish(index, Fate::kEnded, sink);
    } else if (schedule_.counting()) {
      busy |= readers_.at(index).drain(batch_, sink);
    }
  }
  return busy;
}

void TranslateSource::adopt(size_t index, Sink& sink) {
  wire::Channel& channel = session_.channel(index);
  int32_t tid = channel.tid;
  if (live_tids_.contains(tid)) finish_the_dead(sink);
  // Threads in different PID namespaces can share an id. No real one is this high.
  constexpr int32_t kAboveAllIds = 10'000'000;
  while (!live_tids_.insert(tid).second) tid += kAboveAllIds;
  readers_.try_emplace(index, channel, format_, tid, mappings_.reader_for(channel.pid));
}

void TranslateSource::finish_the_dead(Sink& sink) {
  std::unordered_map<uint64_t, bool> alive;
  for (auto at = readers_.begin(); at != readers_.end();) {
    const auto& [index, reader] = *at++;
    const uint64_t process = reader.channel().process;
    if (!alive[process]) alive[process] = session_.writer_alive(reader.channel());
    const bool ended = session_->states[index] == ChannelState::kEnded;
    if (ended || !alive[process]) finish(index, ended ? Fate::kEnded : Fate::kKilled, sink);
  }
}

void TranslateSource::finish(size_t index, Fate fate, Sink& sink) {
  auto node = readers_.extract(index);
  ChannelReader& reader = node.mapped();
  if (reporting()) reader.finish(fate, batch_, sink);
  live_tids_.erase(reader.thread().tid);
  if (fate == Fate::kRunning) return;

  const wire::Channel& channel = reader.channel();
  if (channel.departure != Departure::kNone) {
    native_children_.add(fmt::format("{} ran natively and was not counted: it {}",
                                     in_quotes(text_of(channel.departure_path)),
                                     explain(channel.departure)));
  }
  session_.recycle(index);
}

void TranslateSource::finish_all(Sink& sink) {
  const uint64_t deadline_ns = monotonic_ns() + kStragglerNs;
  while (session_->starting != 0 && monotonic_ns() < deadline_ns) poll_for({}, kGlanceNs);
  read_channels(sink);
  finish_the_dead(sink);

  std::set<uint64_t> named;
  while (!readers_.empty()) {
    const auto& [index, reader] = *readers_.begin();
    const wire::Channel& channel = reader.channel();
    if (named.insert(channel.process).second) {
      daemons_.push_back({channel.pid, std::string(text_of(channel.name))});
    }
    finish(index, Fate::kRunning, sink);
  }
}

}  // namespace

std::unique_ptr<Source> make_translate_source(const Job& job,
                                              const std::vector<HostedEvent>& hosted) {
  return std::make_unique<TranslateSource>(job, hosted);
}

}  // namespace perfslice
