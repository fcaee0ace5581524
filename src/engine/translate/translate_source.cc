#include "engine/translate/translate_source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/schedule.h"
#include "core/text.h"
#include "engine/translate/channel_reader.h"
#include "engine/translate/configuration.h"
#include "engine/translate/control.h"
#include "engine/translate/disk_cache.h"
#include "engine/translate/endings.h"
#include "engine/translate/helpers.h"
#include "engine/translate/sampling.h"
#include "engine/translate/shared_session.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/command.h"
#include "os/control.h"
#include "os/own_process.h"
#include "os/signals.h"
#include "wire/handover.h"

namespace perfslice {
namespace {

using Fate = ChannelReader::Fate;
using wire::ChannelState;
using wire::Departure;

// A thread rings the doorbell when its ring is half full, so this only delays sparse rows.
constexpr uint64_t kPollNs = 10'000'000;
constexpr uint64_t kControlPollNs = 500'000;
constexpr uint64_t kLivenessPollNs = 50'000'000;
// How long a new child may take to claim a channel.
constexpr uint64_t kStragglerNs = 200'000'000;
constexpr uint64_t kGlanceNs = 200'000;

// Our environment, and what wire/handover.h adds to it.
std::vector<std::string> runtime_environment(const std::string& path,
                                             const wire::Handover& handover) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  variables.insert(variables.end(), {wire::kMark + path, wire::encode(handover).data()});
  return variables;
}

// The runtime starts under the hard limits, and gives the program these once it is loaded.
wire::PaddedLimits program_limits() {
  wire::PaddedLimits limits;
  std::ranges::transform(wire::kPaddedResources, limits.begin(), [](uint32_t resource) {
    const rlimit given = given_limit(resource);
    return wire::PaddedLimit{{given.rlim_cur, given.rlim_max}, {given.rlim_max, given.rlim_max}};
  });
  return limits;
}

class TranslateSource : public Source {
 public:
  TranslateSource(const Job& job, const std::vector<HostedEvent>& hosted, Locator* locator,
                  const std::optional<PassSetup>& pass)
      : job_(job),
        schedule_(job),
        control_(job),
        session_(configuration(job, pass), counting()),
        helpers_(session_->config, session_),
        disk_cache_(session_->disk_cache,
                    job.disk_cache ? uint64_t{session_->config.disk_megabytes} << 20 : 0),
        format_(job, session_->config.events, locator),
        batch_(job.layout.columns.size()) {
    offer_events(hosted, *session_);
    session_->control.alarm_due = job.alarm ? job.alarm->count : 0;
    if (!pass) return;
    session_.append_plan(pass->plan);
    format_.make_path_reader = pass->readers;
    on_end_of_pass_ = pass->on_end;
  }

  int32_t start() override;
  Outcome run(Sink& sink) override;

 private:
  static wire::Config configuration(const Job& job, const std::optional<PassSetup>& pass) {
    const char* tuning = std::getenv(kTuningVariable);  // NOLINT(concurrency-mt-unsafe)
    wire::Config config = configure_runtime(job, this_cpu(), tuning != nullptr ? tuning : "");
    if (!pass) return config;
    // The rest stays the same in both passes, so that the runtime's memory does.
    config.passes = pass->config;
    config.passes.plan_bytes = pass->plan.size();
    config.path = {.use = wire::PathUse::kLandmarks};
    if (config.is_native()) config.control = {};
    return config;
  }

  bool counting() const { return schedule_.counting() && control_.enabled(); }
  // Until counting has been enabled once, there is nothing to report, not even zeros.
  bool reporting() const { return schedule_.counting() && control_.ever_enabled(); }
  bool waits_for_others(Sink& sink);
  void wait_for_starting_children();
  size_t channels_used() const {
    return std::min<size_t>(session_->channels_used, wire::Session::kMaxChannels);
  }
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
  Helpers helpers_;
  DiskCacheOffer disk_cache_;
  RowFormat format_;
  Batch batch_;
  std::optional<Child> child_;
  std::map<size_t, ChannelReader> readers_;  // By channel.
  std::unordered_set<int32_t> live_tids_;
  KnownMappings mappings_;
  Endings endings_;
  std::function<void(const wire::PassState&)> on_end_of_pass_;
  uint32_t stragglers_ = 0;  // Children that were killed before they had a channel.
};

// A chroot may have no /proc.
std::filesystem::path own_path() {
  std::error_code no_proc;
  std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return no_proc ? std::filesystem::canonical(reinterpret_cast<char*>(getauxval(AT_EXECFN))) : path;
}

int32_t TranslateSource::start() {
  const std::string runtime = own_path().replace_filename(wire::kRuntimeName);
  const Descriptor runtime_file(open(runtime.c_str(), O_PATH | O_CLOEXEC));
  if (!runtime_file) {
    throw Error::from_errno(
        "cannot find " + in_quotes(runtime), errno,
        errno == EMFILE ? "raise `ulimit -n`" : "keep it in the same folder as perfslice");
  }

  const wire::Handover handover = {.session_fd = session_.fd(),
                                   .session_segment = session_.segment(),
                                   .runtime_fd = runtime_file.get(),
                                   .limits = program_limits()};
  const Launch launch = {
      .program = {runtime, job_.program.argv},
      .environment = runtime_environment(job_.program.path, handover),
      .inherited_fds = {session_.fd(), runtime_file.get()},
      .fixed_addresses =
          job_.reproducible || job_.model.has_value() || session_->config.has_passes(),
      .raised_limits = {wire::kPaddedResources.begin(), wire::kPaddedResources.end()}};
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
  const std::vector<std::string> omissions = session_.omissions();
  if (!omissions.empty()) throw Error(omissions.front());
  throw Error(
      fmt::format("the translator's runtime ended with status {} before the program began", status),
      "check that `ulimit -v` is not low, and install perfslice again");
}

Outcome TranslateSource::run(Sink& sink) {
  Outcome outcome;
  std::optional<Exit> exit;
  bool outlasted_command = false;
  for (uint64_t next_liveness_ns = kLivenessPollNs;;) {
    const uint32_t doorbell = session_->doorbell;
    if (!exit) exit = child_->wait_for(0);
    if (session_->control.limited) {
      outcome.limited = true;
      kill_all(sink);
      exit = child_->wait();
    }
    if (!exit && session_->control.handing == wire::Handing::kReady) exit = hand_over(outcome);
    const bool busy = read_channels(sink);

    const uint64_t now_ns = child_->elapsed_ns();
    helpers_.review(now_ns);
    if (now_ns >= next_liveness_ns) {
      finish_the_dead(sink);
      next_liveness_ns = now_ns + kLivenessPollNs;
    }
    if (exit && (outcome.limited || outcome.left_stopped || !waits_for_others(sink))) break;
    outlasted_command |= exit.has_value();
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
  const wire::CoreRates& rates = session_->core_rates;
  if ((session_->config.events & bit(wire::kCycles)) != 0 && rates.count != 0) {
    outcome.core_rate =
        static_cast<double>(rates.sum) / static_cast<double>(rates.count * wire::CoreRates::kOne);
  }
  if (outlasted_command) outcome.exit.elapsed_ns = child_->elapsed_ns();
  std::ranges::copy(child_->notices(), std::back_inserter(outcome.notices));
  add_control_notices(job_, session_->control, outcome.notices);
  std::ranges::move(session_.notices(), std::back_inserter(outcome.notices));
  if (job_.sampled)
    std::ranges::move(sampling_notices(job_, session_->sampling),
                      std::back_inserter(outcome.notices));
  if (job_.model && session_->config.statistics)
    outcome.notices.push_back(fmt::format("helpers have run {} chunks", helpers_.chunks()));
  control_.add_notices(outcome.notices);
  outcome.omissions = session_.omissions();
  endings_.append_to(outcome);
  if (on_end_of_pass_) on_end_of_pass_(session_->passes);
  return outcome;
}

// A running thread notices the limit at its next check, and ends its process with exact counts, so
// it gets some time before it is killed.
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
  // The command may have exec'd a program that is not counted.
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
  session_.provide_channels();
  for (size_t index = 0, used = channels_used(); index < used; ++index) {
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

bool TranslateSource::waits_for_others(Sink& sink) {
  if (!job_.wait_for_all || end_requests() != 0) return false;
  if (!readers_.empty()) return true;
  wait_for_starting_children();
  read_channels(sink);
  // A process may have started another, and ended, while the channels were read.
  return session_->starting > stragglers_ ||
         std::ranges::any_of(std::span(session_->states).first(channels_used()),
                             [](const auto& state) {
                               return state == ChannelState::kLive || state == ChannelState::kEnded;
                             });
}

void TranslateSource::wait_for_starting_children() {
  const uint64_t deadline_ns = monotonic_ns() + kStragglerNs;
  while (session_->starting > stragglers_ && monotonic_ns() < deadline_ns) {
    session_.provide_channels();
    poll_for({}, kGlanceNs);
  }
  if (monotonic_ns() >= deadline_ns) stragglers_ = session_->starting;
}

void TranslateSource::adopt(size_t index, Sink& sink) {
  wire::Channel& channel = session_.channel(index);
  int32_t tid = channel.tid;
  if (live_tids_.contains(tid)) finish_the_dead(sink);
  // Threads in different PID namespaces can share a tid. No real tid is this high.
  constexpr int32_t kAboveAllIds = 10'000'000;
  while (!live_tids_.insert(tid).second) tid += kAboveAllIds;
  readers_.try_emplace(index, channel, format_, tid, mappings_.reader_for(channel.pid));
  helpers_.add(index);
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
  helpers_.remove(index);
  auto node = readers_.extract(index);
  ChannelReader& reader = node.mapped();
  if (reporting()) reader.finish(fate, batch_, sink);
  live_tids_.erase(reader.thread().tid);
  endings_.add(reader.channel(), fate);
  if (fate != Fate::kRunning) session_.recycle(index);
}

void TranslateSource::finish_all(Sink& sink) {
  wait_for_starting_children();
  read_channels(sink);
  finish_the_dead(sink);

  while (!readers_.empty()) finish(readers_.begin()->first, Fate::kRunning, sink);
}

}  // namespace

std::unique_ptr<Source> make_translate_source(const Job& job,
                                              const std::vector<HostedEvent>& hosted,
                                              Locator* locator,
                                              const std::optional<PassSetup>& pass) {
  return std::make_unique<TranslateSource>(job, hosted, locator, pass);
}

}  // namespace perfslice
