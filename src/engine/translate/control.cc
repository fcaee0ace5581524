#include "engine/translate/control.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <span>
#include <vector>

#include "core/error.h"
#include "core/job.h"
#include "core/region_workers.h"
#include "core/text.h"
#include "engine/translate/configuration.h"
#include "engine/translate/shared_session.h"
#include "os/tracee.h"

namespace perfslice {
namespace {

void add_sites(const Callee& callee, wire::Roles roles, wire::ControlConfig& config) {
  for (const FunctionSite& site : callee.sites) {
    struct stat file = {};
    if (stat(site.path.c_str(), &file) != 0) {
      throw Error::from_errno("cannot read " + in_quotes(site.path), errno);
    }
    if (config.site_count == config.sites.size()) {
      throw Error(fmt::format("with {}, the names match more than {} functions",
                              in_quotes(callee.name), config.sites.size()),
                  "pick one by giving its parameters or template arguments");
    }
    config.sites[config.site_count++] = {file.st_dev, file.st_ino,
                                         site.offset, static_cast<uint32_t>(site.size),
                                         roles,       site.resolver};
  }
}

void add_region_notices(const std::string& function, const wire::ControlState& state,
                        std::vector<std::string>& notices) {
  if (const uint32_t threads = state.bystanders[wire::kFunctionRegion]) {
    notices.push_back(bystanders_notice(threads, function));
  }
  const uint64_t resumed = state.region_resumptions;
  if (resumed != 0) {
    notices.push_back(fmt::format(
        "switches from {} to another stack and back: {}; what ran on other stacks is not counted",
        function, resumed));
  }
  if (const uint64_t departed = state.region_departures; departed > resumed) {
    notices.push_back(
        fmt::format("calls of {} that did not return, and count up to their longjmp, throw or "
                    "switch of stacks: {}",
                    function, departed - resumed));
  }
}

constexpr int kAtSystemCall = SIGTRAP | 0x80;

// The reason for its next stop, or 0 if it has been killed. The process is left for its owner.
int next_stop(pid_t pid, pid_t tid) {
  siginfo_t info = {};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, tid, &info, WSTOPPED | __WALL)) == 0) return info.si_status;
  if (tid != pid) TEMP_FAILURE_RETRY(waitpid(tid, nullptr, __WALL));
  return 0;
}

// Signals are blocked until then, so the first sigreturn is the one into the program.
void run_through_sigreturn(pid_t pid, pid_t tid) {
  for (bool entered = false;;) {
    ptrace(PTRACE_SYSCALL, tid, 0, 0);
    const int reason = next_stop(pid, tid);
    if (reason == 0 || (entered && reason == kAtSystemCall)) return;
    const auto registers = tracee::registers(tid);
    entered |= reason == kAtSystemCall && registers && registers->orig_rax == SYS_rt_sigreturn;
  }
}

}  // namespace

wire::ControlConfig configure_control(const Job& job) {
  wire::ControlConfig config = {.region = job.region.has_value(),
                                .switched = job.delay_ns != 0 || job.control.has_value(),
                                .wall_time = job.layout.clock.kind == Clock::Kind::kWallTime};
  if (job.alarm) {
    config.alarm = {column_event(job, job.alarm->column), job.alarm->repeats, job.alarm->signal,
                    job.alarm->count};
  }
  if (job.limit) config.limit = {column_event(job, job.limit->column), false, 0, job.limit->count};
  if (job.region) add_sites(*job.region, wire::kOpensRegion, config);
  for (size_t column = 0; column < job.layout.columns.size(); ++column) {
    if (const auto* callee = std::get_if<Callee>(&job.layout.columns[column].encoding)) {
      add_sites(*callee, 1U << (column_event(job, column) - wire::kFirstCallee), config);
    }
  }
  return config;
}

void offer_events(const std::vector<HostedEvent>& events, wire::Session& session) {
  for (const auto& [typed, column] : events) {
    wire::HostedName& name = session.hosted_names.at(session.hosted_name_count++);
    typed.copy(name.typed.data(), name.typed.size() - 1);
    column.name.copy(name.full.data(), name.full.size() - 1);
    name.event = wire_event(column);
  }
}

void add_control_notices(const Job& job, const wire::ControlState& state,
                         std::vector<std::string>& notices) {
  if (job.region && !state.region_entered) {
    notices.push_back(fmt::format("{} was never called, so nothing was counted; it may be inlined",
                                  in_quotes(job.region->name)));
  }
  if (job.region) add_region_notices(in_quotes(job.region->name), state, notices);
  if (const uint32_t threads = state.bystanders[wire::kNamedRegion]) {
    notices.push_back(bystanders_notice(threads, kNamedRegions));
  }
  if (!job.alarm) return;
  if (state.alarms_sent == 0) notices.push_back(missed_alarm_notice(job));
  if (const uint64_t blocked = state.alarms_blocked) {
    notices.push_back(
        fmt::format("the program had the signal blocked {} of the {} times it was sent", blocked,
                    state.alarms_sent.load()));
  }
  if (const uint64_t skipped = state.alarms_skipped) {
    notices.push_back(
        fmt::format("signals skipped, as the one before was still being handled: {}", skipped));
  }
}

int stop_on_leaving(pid_t pid, wire::ControlState& state) {
  // The first thread lets the others go, so it comes first.
  std::vector<pid_t> waiting = {pid};
  const size_t others = std::min<size_t>(state.waiting_count, state.waiting.size());
  waiting.insert(waiting.end(), state.waiting.begin(), state.waiting.begin() + others);

  int error = 0;
  std::vector<pid_t> traced;
  for (const pid_t tid : waiting) {
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) != 0) {
      if (tid != pid) continue;
      error = errno;
      break;
    }
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    if (next_stop(pid, tid) != 0) traced.push_back(tid);
  }
  state.handing = wire::Handing::kTraced;
  wake_all(&state.handing);

  for (const pid_t tid : traced) run_through_sigreturn(pid, tid);
  // Each gets its own, or one could run on while another has yet to take the process's.
  for (const pid_t tid : traced) tgkill(pid, tid, SIGSTOP);
  for (const pid_t tid : traced) {
    if (ptrace(PTRACE_DETACH, tid, 0, 0) != 0) next_stop(pid, tid);
  }
  return error;
}

}  // namespace perfslice
