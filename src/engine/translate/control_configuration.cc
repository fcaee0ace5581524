#include "engine/translate/control_configuration.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/error.h"
#include "core/missed_alarm.h"
#include "core/region_workers.h"
#include "core/text.h"
#include "engine/translate/configuration.h"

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

}  // namespace

wire::ControlConfig configure_control(const Job& job) {
  wire::ControlConfig config = {.region = job.region.has_value(),
                                .switched = job.delay_ns != 0 || job.control.has_value(),
                                .wall_time = job.clock.kind == Clock::Kind::kWallTime};
  if (job.alarm) {
    config.alarm = {column_event(job, job.alarm->column), job.alarm->repeats, job.alarm->signal,
                    job.alarm->count};
  }
  if (job.limit) config.limit = {column_event(job, job.limit->column), false, 0, job.limit->count};
  if (job.region) add_sites(*job.region, wire::kOpensRegion, config);
  for (size_t column = 0; column < job.columns.size(); ++column) {
    if (const auto* callee = std::get_if<Callee>(&job.columns[column].encoding)) {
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

}  // namespace perfslice
