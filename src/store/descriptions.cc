#include "store/descriptions.h"

#include <array>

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

std::string encode_column(const Column& column) {
  FieldWriter fields;
  fields.text("name", column.name)
      .text("event", column.event)
      .choice("origin", column.origin, kOrigins)
      .choice("unit", column.unit, kUnits)
      .choice("estimation", column.estimation, kEstimations);
  if (const auto* perf = std::get_if<PerfEncoding>(&column.encoding)) {
    fields.number("type", perf->type)
        .number("config", perf->config)
        .number("exclude-user", perf->exclude_user)
        .number("exclude-kernel", perf->exclude_kernel)
        .number("exclude-hypervisor", perf->exclude_hypervisor);
  }
  return fields.bytes();
}

// Of the encoding, only what ratios look at comes back.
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
  const Setup& setup = header.setup;
  FieldWriter facts;
  for (const auto& [key, value] : header.facts) facts.text(key, value);
  FieldWriter fields;
  fields.texts("argument", setup.command).choice("engine", setup.engine, kEngineNames);
  put_layout(setup.layout, fields);
  fields.texts("caveat", setup.caveats)
      .number("attached", setup.attached)
      .number("delay-ns", setup.delay_ns)
      .number("row-limit", setup.row_limit == kNoRowLimit ? 0 : setup.row_limit)
      .number("reproducible", setup.reproducible)
      .texts("metric", header.metrics)
      .text("facts", facts.bytes());
  if (setup.model) fields.text("model", setup.model->name).text("model-json", setup.model->json);
  if (setup.block_vectors) fields.number("block-vectors", 1);
  if (setup.trace) {
    fields.choice("trace", setup.trace->what, kTracedNames)
        .number("first-item", setup.trace->first_item)
        .number("end-item", setup.trace->end_item);
  }
  return fields.bytes();
}

Header decode_header(std::string_view payload) {
  const Fields fields(payload);
  Header header;
  Setup& setup = header.setup;
  setup.command = fields.texts("argument");
  setup.engine = fields.choice<Engine>("engine", kEngineNames);
  setup.layout = decode_layout(fields);
  setup.caveats = fields.texts("caveat");
  setup.attached = fields.flag("attached");
  if (fields.text("attached").empty()) migrate_setup(setup);
  setup.delay_ns = fields.number("delay-ns");
  if (const uint64_t limit = fields.number("row-limit")) setup.row_limit = limit;
  setup.reproducible = fields.flag("reproducible");
  if (!fields.text("model").empty())
    setup.model = {fields.text("model"), fields.text("model-json")};
  setup.block_vectors = fields.flag("block-vectors");
  if (!fields.text("trace").empty()) {
    setup.trace = {fields.choice<Traced>("trace", kTracedNames), fields.number("first-item"),
                   fields.number("end-item")};
  }
  header.metrics = fields.texts("metric");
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

std::string encode_run_ended(const RunEnd& end) {
  const Exit& exit = end.outcome.exit;
  FieldWriter fields;
  for (const CounterTime& time : end.outcome.column_times) {
    fields.text("column-time", FieldWriter()
                                   .number("enabled-ns", time.enabled_ns)
                                   .number("running-ns", time.running_ns)
                                   .bytes());
  }
  return fields.number("wait-status", static_cast<uint32_t>(exit.wait_status))
      .number("elapsed-ns", exit.elapsed_ns)
      .number("user-ns", exit.user_ns)
      .number("system-ns", exit.system_ns)
      .number("interrupted", end.interrupted)
      .number("limited", end.outcome.limited)
      // They are among the notices, which every reader prints.
      .number("omissions", end.outcome.omissions.size())
      .texts("notice", end.outcome.omissions)
      .texts("notice", end.outcome.notices)
      .texts("remark", end.outcome.remarks)
      .bytes();
}

RunEnd decode_run_ended(std::string_view payload, size_t columns) {
  const Fields fields(payload);
  RunEnd end;
  end.outcome.exit = {static_cast<int>(fields.number("wait-status")), fields.number("elapsed-ns"),
                      fields.number("user-ns"), fields.number("system-ns")};
  const std::vector<std::string> notices = fields.texts("notice");
  const auto omissions = static_cast<ptrdiff_t>(
      within(fields.number("omissions"), notices.size(), "the number of omissions"));
  end.outcome.omissions.assign(notices.begin(), notices.begin() + omissions);
  end.outcome.notices.assign(notices.begin() + omissions, notices.end());
  end.outcome.limited = fields.flag("limited");
  if (fields.text("omissions").empty()) migrate_outcome(end.outcome);
  end.outcome.remarks = fields.texts("remark");
  end.interrupted = fields.flag("interrupted");
  std::vector<CounterTime>& times = end.outcome.column_times;
  for (const std::string& bytes : fields.texts("column-time")) {
    const Fields time(bytes);
    times.push_back({time.number("enabled-ns"), time.number("running-ns")});
  }
  if (!times.empty() && times.size() != columns)
    throw Malformed("its times are not one for each event");
  return end;
}

}  // namespace perfslice
