#include "store/descriptions.h"

#include <array>
#include <cmath>

#include "store/fields.h"
#include "store/migration.h"
#include "store/rows_chunk.h"

namespace perfslice {
namespace {

// In the order of their enums. Files hold the names, so the enums may change.
constexpr std::array kOrigins = {"measured", "counted", "perturbed", "modelled"};
constexpr std::array kUnits = {"events", "ns"};
constexpr std::array kEstimations = {"scaled", "apportioned", "never"};
constexpr std::array kClocks = {"none", "event", "wall"};
constexpr std::array kNativeKinds = {"cycles", "ticks", "other", "least", "most"};
constexpr double kMillion = 1e6;

std::string encode_column(const Column& column) {
  FieldWriter fields;
  fields.text("name", column.name)
      .text("event", column.event)
      .choice("origin", column.origin, kOrigins)
      .choice("unit", column.unit, kUnits)
      .choice("estimation", column.estimation, kEstimations);
  if (column.origin == Origin::kPerturbed && !column.is_translated())
    fields.number("ticks", column.counts_ticks());
  if (const auto* native = std::get_if<NativeEvent>(&column.encoding)) {
    fields.choice("native", native->kind, kNativeKinds)
        .number("rdpmc", native->counter.has_value());
  }
  if (const auto* perf = std::get_if<PerfEncoding>(&column.encoding)) {
    fields.number("type", perf->type)
        .number("config", perf->config)
        .number("exclude-user", perf->exclude_user)
        .number("exclude-kernel", perf->exclude_kernel)
        .number("exclude-hypervisor", perf->exclude_hypervisor);
  }
  return fields.bytes();
}

// Restores only those fields of the encoding that ratios need.
Column decode_column(const Fields& fields) {
  Column column;
  column.name = fields.text("name");
  column.event = fields.text("event");
  within(column.name.size(), kLongestName, "the length of a name");
  column.origin = fields.choice<Origin>("origin", kOrigins);
  column.unit = fields.choice<Unit>("unit", kUnits);
  if (!fields.text("estimation").empty()) {
    column.estimation = fields.choice<Estimation>("estimation", kEstimations);
  }
  if (!fields.text("type").empty()) {
    PerfEncoding& perf = column.encoding.emplace<PerfEncoding>();
    perf.type = static_cast<uint32_t>(fields.number("type"));
    perf.config = fields.number("config");
    perf.exclude_user = fields.flag("exclude-user");
    perf.exclude_kernel = fields.flag("exclude-kernel");
    perf.exclude_hypervisor = fields.flag("exclude-hypervisor");
  } else if (!fields.text("native").empty()) {
    column.encoding =
        NativeEvent{fields.choice<NativeEvent::Kind>("native", kNativeKinds),
                    fields.flag("rdpmc") ? std::optional(PerfEncoding()) : std::nullopt};
  } else if (column.origin == Origin::kPerturbed) {
    const bool ticks = fields.flag("ticks") || fields.text("ticks").empty();
    column.encoding = ticks ? CountedEvent::kTscTicks : CountedEvent::kTscCycles;
  }
  return column;
}

void put_layout(const Layout& layout, FieldWriter& fields) {
  for (const Column& column : layout.columns) fields.text("column", encode_column(column));
  for (const size_t column : layout.listed) fields.number("listed", column);
  fields.choice("clock", layout.clock.kind, kClocks)
      .number("period", layout.clock.period)
      .number("rate-hz", layout.clock.rate_hz)
      .number("jitter", layout.clock.jitter)
      .number("seed", layout.clock.seed)
      .number("per-thread", layout.per_thread)
      .number("per-cpu", layout.per_cpu);
}

Layout decode_layout(const Fields& fields) {
  Layout layout;
  const std::vector<std::string> columns = fields.texts("column");
  if (columns.empty()) throw Malformed("it names no event");
  within(columns.size(), kMostRecordedColumns, "the number of events");
  for (const std::string& column : columns) layout.columns.push_back(decode_column(Fields(column)));
  for (const uint64_t column : fields.numbers("listed")) {
    layout.listed.push_back(within(column, columns.size() - 1, "a listed column"));
  }
  within(layout.listed.size(), columns.size(), "the number of listed columns");
  layout.clock = {fields.choice<Clock::Kind>("clock", kClocks), fields.number("period")};
  layout.clock.rate_hz = fields.number("rate-hz");
  layout.clock.jitter = fields.number("jitter");
  layout.clock.seed = fields.number("seed");
  layout.per_thread = fields.flag("per-thread");
  layout.per_cpu = fields.flag("per-cpu");
  return layout;
}

}  // namespace

const char* origin_name(Origin origin) { return kOrigins.at(static_cast<size_t>(origin)); }

std::string encode_header(const Header& header) {
  const Job& job = header.job;
  FieldWriter facts;
  for (const auto& [key, value] : header.facts) facts.text(key, value);
  FieldWriter fields;
  fields.texts("argument", job.subject).choice("engine", job.engine, kEngineNames);
  put_layout(job.layout, fields);
  fields.texts("caveat", job.caveats)
      .number("attached", job.attached())
      .number("delay-ns", job.delay_ns)
      .number("row-limit", job.row_limit == kNoRowLimit ? 0 : job.row_limit)
      .number("reproducible", job.reproducible)
      .texts("metric", header.job.metrics)
      .text("facts", facts.bytes());
  if (job.model) fields.text("model", job.model->name).text("model-json", job.model->json);
  if (!job.inherit) fields.number("no-inherit", 1);
  if (job.region) fields.text("region", job.region->name);
  if (job.profile) fields.number("profile", 1);
  if (job.call_chains) fields.number("call-chains", 1);
  if (job.valgrind.obeyed) fields.number("valgrind-requests", 1);
  if (job.block_vectors) fields.number("block-vectors", 1);
  if (job.trace) {
    fields.choice("trace", job.trace->what, kTracedNames)
        .number("first-item", job.trace->first_item)
        .number("end-item", job.trace->end_item);
  }
  return fields.bytes();
}

Header decode_header(std::string_view payload) {
  const Fields fields(payload);
  Header header;
  Job& job = header.job;
  job.subject = fields.texts("argument");
  job.engine = fields.choice<Engine>("engine", kEngineNames);
  job.layout = decode_layout(fields);
  job.caveats = fields.texts("caveat");
  if (fields.flag("attached")) job.target.kind = Target::Kind::kProcesses;
  if (fields.text("attached").empty()) migrate_job(job);
  const std::string region = fields.text("region");
  job.region = region.empty() ? region_in_caveats(job.caveats) : Callee{region};
  job.delay_ns = fields.number("delay-ns");
  if (const uint64_t limit = fields.number("row-limit")) job.row_limit = limit;
  job.reproducible = fields.flag("reproducible");
  if (!fields.text("model").empty()) job.model = {fields.text("model"), fields.text("model-json")};
  job.inherit = !fields.flag("no-inherit");
  job.profile = fields.flag("profile");
  job.call_chains = fields.flag("call-chains");
  job.valgrind.obeyed = fields.flag("valgrind-requests");
  job.block_vectors = fields.flag("block-vectors");
  if (!fields.text("trace").empty()) {
    job.trace = {fields.choice<Traced>("trace", kTracedNames), fields.number("first-item"),
                 fields.number("end-item")};
  }
  header.job.metrics = fields.texts("metric");
  migrate_ticks(job);
  const std::string fact_bytes = fields.text("facts");
  const Fields facts(fact_bytes);
  for (const auto& [key, value] : facts.all()) header.facts.emplace(key, value);
  return header;
}

std::string encode_run_began(int32_t command_pid) {
  return FieldWriter().number("pid", static_cast<uint32_t>(command_pid)).bytes();
}

int32_t decode_run_began(std::string_view payload) {
  return static_cast<int32_t>(Fields(payload).number("pid"));
}

std::string encode_run_ended(const Outcome& outcome) {
  const Exit& exit = outcome.exit;
  FieldWriter fields;
  for (const CounterTime& time : outcome.column_times) {
    fields.text("column-time", FieldWriter()
                                   .number("enabled-ns", time.enabled_ns)
                                   .number("running-ns", time.running_ns)
                                   .bytes());
  }
  if (outcome.core_rate)
    fields.number("core-rate-ppm", std::llround(*outcome.core_rate * kMillion));
  return fields.number("wait-status", static_cast<uint32_t>(exit.wait_status))
      .number("elapsed-ns", exit.elapsed_ns)
      .number("user-ns", exit.user_ns)
      .number("system-ns", exit.system_ns)
      .number("interrupted", outcome.interrupted)
      .number("limited", outcome.limited)
      // Omissions are stored as the first notices, so that every reader prints them.
      .number("omissions", outcome.omissions.size())
      .texts("notice", outcome.omissions)
      .texts("notice", outcome.notices)
      .texts("remark", outcome.row_remarks)
      .bytes();
}

Outcome decode_run_ended(std::string_view payload, size_t columns) {
  const Fields fields(payload);
  Outcome outcome;
  outcome.exit = {static_cast<int>(fields.number("wait-status")), fields.number("elapsed-ns"),
                  fields.number("user-ns"), fields.number("system-ns")};
  const std::vector<std::string> notices = fields.texts("notice");
  const auto omissions = static_cast<ptrdiff_t>(
      within(fields.number("omissions"), notices.size(), "the number of omissions"));
  outcome.omissions.assign(notices.begin(), notices.begin() + omissions);
  outcome.notices.assign(notices.begin() + omissions, notices.end());
  outcome.limited = fields.flag("limited");
  if (fields.text("omissions").empty()) migrate_outcome(outcome);
  if (const uint64_t rate = fields.number("core-rate-ppm"))
    outcome.core_rate = static_cast<double>(rate) / kMillion;
  outcome.row_remarks = fields.texts("remark");
  outcome.interrupted = fields.flag("interrupted");
  std::vector<CounterTime>& times = outcome.column_times;
  for (const std::string& bytes : fields.texts("column-time")) {
    const Fields time(bytes);
    times.push_back({time.number("enabled-ns"), time.number("running-ns")});
  }
  if (!times.empty() && times.size() != columns)
    throw Malformed("its times are not one for each event");
  return outcome;
}

}  // namespace perfslice
