#include "store/descriptions.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/text.h"
#include "store/rows_chunk.h"

namespace perfslice {
namespace {

// In the order of their enums. Files hold the names, so the enums may change.
constexpr std::array kOrigins = {"measured", "counted", "perturbed", "modelled"};
constexpr std::array kUnits = {"events", "ns"};
constexpr std::array kClocks = {"none", "event", "wall"};

constexpr size_t kMostSymbols = 65'536;

// Keys with values. A key may repeat, and a reader ignores those that it does not know.
class FieldWriter {
 public:
  FieldWriter& text(std::string_view key, std::string_view value) {
    put_text(bytes_, key);
    put_text(bytes_, value);
    return *this;
  }
  FieldWriter& texts(std::string_view key, const std::vector<std::string>& values) {
    for (const std::string& value : values) text(key, value);
    return *this;
  }
  FieldWriter& number(std::string_view key, uint64_t value) {
    return text(key, std::to_string(value));
  }
  template <typename Enum, size_t kSize>
  FieldWriter& choice(std::string_view key, Enum value,
                      const std::array<const char*, kSize>& names) {
    return text(key, names.at(static_cast<size_t>(value)));
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

uint64_t parse_number(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    throw Malformed(in_quotes(text) + " is not a number");
  }
  return value;
}

class Fields {
 public:
  explicit Fields(std::string_view bytes) {
    constexpr size_t kMostFields = 1'000'000;
    for (ByteReader reader(bytes); !reader.empty();) {
      within(all_.size() + 1, kMostFields, "the number of fields");
      all_.push_back({reader.text(), reader.text()});
    }
  }

  struct Field {
    std::string_view key;
    std::string_view value;
  };
  const std::vector<Field>& all() const { return all_; }

  std::string text(std::string_view key) const {
    const auto found = std::ranges::find(all_, key, &Field::key);
    return std::string(found == all_.end() ? "" : found->value);
  }
  std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> values;
    for (const Field& field : all_) {
      if (field.key == key) values.emplace_back(field.value);
    }
    return values;
  }
  uint64_t number(std::string_view key) const {
    const std::string value = text(key);
    return value.empty() ? 0 : parse_number(value);
  }
  bool flag(std::string_view key) const { return number(key) != 0; }
  template <typename Enum, size_t kSize>
  Enum choice(const std::string& key, const std::array<const char*, kSize>& names) const {
    const auto found = std::find(names.begin(), names.end(), text(key));
    if (found == names.end())
      throw Malformed("the " + key + " " + in_quotes(text(key)) + " is unknown");
    return static_cast<Enum>(found - names.begin());
  }

 private:
  std::vector<Field> all_;
};

std::string encode_column(const Column& column) {
  FieldWriter fields;
  fields.text("name", column.name)
      .text("event", column.event)
      .choice("origin", column.origin, kOrigins)
      .choice("unit", column.unit, kUnits);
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
  for (const std::string& column : fields.texts("listed")) {
    layout.listed.push_back(within(parse_number(column), columns.size() - 1, "a listed column"));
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
      .number("delay-ns", setup.delay_ns)
      .number("row-limit", setup.row_limit == kNoRowLimit ? 0 : setup.row_limit)
      .number("reproducible", setup.reproducible)
      .texts("metric", header.metrics)
      .text("facts", facts.bytes());
  if (setup.model) fields.text("model", setup.model->name).text("model-json", setup.model->json);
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
  setup.delay_ns = fields.number("delay-ns");
  if (const uint64_t limit = fields.number("row-limit")) setup.row_limit = limit;
  setup.reproducible = fields.flag("reproducible");
  if (!fields.text("model").empty())
    setup.model = {fields.text("model"), fields.text("model-json")};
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
      .texts("notice", end.outcome.notices)
      .texts("remark", end.outcome.remarks)
      .bytes();
}

RunEnd decode_run_ended(std::string_view payload, size_t columns) {
  const Fields fields(payload);
  RunEnd end;
  end.outcome.exit = {static_cast<int>(fields.number("wait-status")), fields.number("elapsed-ns"),
                      fields.number("user-ns"), fields.number("system-ns")};
  end.outcome.notices = fields.texts("notice");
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

std::vector<std::string> encode_symbols(const SymbolTable& table) {
  constexpr size_t kEnoughBytes = size_t{4} << 20;
  std::vector<std::string> payloads;
  BlockWriter blocks;
  for (auto next = table.symbols.begin(); next != table.symbols.end();) {
    std::string list;
    uint64_t previous = 0;
    for (size_t count = 0;
         next != table.symbols.end() && count < kMostSymbols && list.size() < kEnoughBytes;
         ++count, ++next) {
      put_varint(list, next->offset - std::exchange(previous, next->offset));
      put_varint(list, next->size);
      put_text(list, std::string_view(next->name).substr(0, kEnoughBytes));
    }
    std::string& payload = payloads.emplace_back();
    put_text(payload, table.path);
    put_text(payload, table.identity);
    blocks.put(payload, list);
  }
  return payloads;
}

SymbolTable decode_symbols(std::string_view payload) {
  ByteReader chunk(payload);
  SymbolTable table{std::string(chunk.text()), std::string(chunk.text())};
  BlockReader blocks;
  uint64_t offset = 0;
  for (ByteReader list = blocks.read(chunk); !list.empty();) {
    within(table.symbols.size() + 1, kMostSymbols, "the number of symbols");
    offset += list.varint();
    table.symbols.push_back({offset, list.varint(), std::string(list.text())});
  }
  return table;
}

}  // namespace perfslice
