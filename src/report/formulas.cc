#include "report/formulas.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/column.h"
#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"

namespace perfslice {
namespace {

std::string nearest_column(const Layout& layout, std::string_view name) {
  std::vector<std::string> names;
  for (const Column& column : layout.columns) {
    names.push_back(column.event.empty() ? column.name : column.event);
  }
  return suggestion(name, names, "the events are " + column_names(layout.columns));
}

Metric::Names names_of(const Layout& layout, std::string_view option) {
  return {[&layout, option](std::string_view name) { return find_column(layout, name, option); },
          [&layout](std::string_view name) { return nearest_column(layout, name); }};
}

void check_wall_time(const Metric& metric, const Layout& layout, std::string_view option) {
  if (metric.uses_wall_time() && layout.clock.kind == Clock::Kind::kEvent) {
    throw Error(fmt::format("{}: rows that an event cuts have no time-ns", option),
                "cut them by time, or count task-clock or cycles");
  }
}

bool is_taken(const std::string& name, const Layout& layout, const std::vector<Metric>& metrics) {
  for (const char* field : {"pid", "tid", "interval", "time-ns", "note", "cpu", "address",
                            "function", "file", "source", "rows", "share", "rank", "host"}) {
    if (lowercase(name) == field) return true;
  }
  return !columns_named(layout.columns, name).empty() ||
         std::ranges::any_of(metrics, [&](const Metric& other) {
           return lowercase(other.name()) == lowercase(name);
         });
}

std::optional<Curve> curve_named(std::string_view text, const Layout& layout,
                                 const std::vector<Curve>& curves) {
  const std::string name = lowercase(trimmed(text));
  for (const Curve& curve : curves) {
    const auto* metric = std::get_if<Metric>(&curve.source);
    if (lowercase(curve.name) == name || (metric != nullptr && lowercase(metric->name()) == name)) {
      return curve;
    }
  }
  if (name == "ipc" && curves[0].unit == "IPC") return curves[0];
  const std::optional<size_t> column = find_column(layout, name, "--chart");
  if (!column) return std::nullopt;
  return *std::ranges::find(curves, layout.columns[*column].name, &Curve::name);
}

Error unknown_curve(const std::string& name, const std::vector<Curve>& curves) {
  std::string known;
  for (const Curve& curve : curves) {
    known += (known.empty() ? "" : ", ") + (curve.unit == "IPC" ? "ipc" : curve.name);
  }
  return Error("--chart: there is no " + in_quotes(name), "choose from " + known);
}

std::vector<Curve> named_curves(const std::vector<std::string>& lists, const Layout& layout,
                                const std::vector<Metric>& metrics) {
  const std::vector<Curve> curves = curves_of(layout, metrics);
  std::vector<Curve> named;
  for (const std::string& list : lists) {
    // An event's own name may contain commas, so take the shortest piece that is a valid name.
    size_t start = 0;
    for (size_t end = 0; end <= list.size(); ++end) {
      if (end < list.size() && list[end] != ',') continue;
      const std::string piece = list.substr(start, end - start);
      const std::optional<Curve> curve = curve_named(piece, layout, curves);
      if (curve && std::ranges::count(named, curve->name, &Curve::name) == 0)
        named.push_back(*curve);
      if (curve || trimmed(piece).empty()) start = end + 1;
    }
    if (start <= list.size()) {
      throw unknown_curve(list.substr(start, list.find(',', start) - start), curves);
    }
  }
  return named;
}

}  // namespace

std::optional<size_t> find_column(const Layout& layout, std::string_view name,
                                  std::string_view option) {
  std::vector<size_t> found = columns_named(layout.columns, name);
  if (found.empty()) {
    const std::optional<Event> event = single_event(name);
    // A name with a slash or a modifier means exactly that column, so aliases do not apply.
    if (event && event->scope.empty() && name.find('/') == std::string_view::npos) {
      found = columns_named(layout.columns, event->canonical);
    }
  }
  if (found.size() > 1) {
    throw Error(fmt::format("{}: {} could be {} or {}", option, in_quotes(name),
                            layout.columns[found[0]].name, layout.columns[found[1]].name),
                "give the whole name");
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

size_t column_of(const Layout& layout, std::string_view name, std::string_view option) {
  if (const std::optional<size_t> column = find_column(layout, name, option)) return *column;
  throw Error(fmt::format("{}: {} was not counted", option, in_quotes(name)),
              nearest_column(layout, name));
}

std::vector<Metric> parse_metrics(const std::vector<std::string>& definitions,
                                  const Layout& layout) {
  constexpr size_t kMostMetrics = 64;
  if (definitions.size() > kMostMetrics) {
    throw Error(fmt::format("--metric: there are more than {}", kMostMetrics), "give fewer");
  }
  std::vector<Metric> metrics;
  for (const std::string& definition : definitions) {
    Metric metric = Metric::parse_definition(definition, names_of(layout, "--metric"));
    check_wall_time(metric, layout, "--metric");
    if (is_taken(metric.name(), layout, metrics)) {
      throw Error("--metric: there is already a column " + in_quotes(metric.name()),
                  "give it another name");
    }
    metrics.push_back(std::move(metric));
  }
  return metrics;
}

std::vector<std::string> with_recorded(const std::vector<std::string>& recorded,
                                       const std::vector<std::string>& given,
                                       const Layout& layout) {
  const auto name_of = [](std::string_view definition) {
    return lowercase(trimmed(definition.substr(0, definition.find('='))));
  };
  std::vector<std::string> all = recorded;
  std::erase_if(all, [&](const std::string& definition) {
    return std::ranges::count(given, name_of(definition), name_of) != 0 ||
           (layout.clock.kind == Clock::Kind::kEvent &&
            Metric::parse_definition(definition, names_of(layout, "--metric")).uses_wall_time());
  });
  all.insert(all.end(), given.begin(), given.end());
  return all;
}

Metric parse_key(std::string_view text, const Layout& layout, const std::vector<Metric>& metrics,
                 std::string_view option) {
  for (const Metric& metric : metrics) {
    for (const std::string& name : {metric.name(), metric.label(layout.columns)}) {
      if (lowercase(name) == lowercase(trimmed(text))) return metric;
    }
  }
  const bool is_column = find_column(layout, text, option).has_value();
  if (!is_column && lowercase(trimmed(text)) == "ipc") text = "instructions/cycles";
  Metric key = Metric::parse_formula(is_column ? fmt::format("{{{}}}", text) : std::string(text),
                                     names_of(layout, option), option);
  check_wall_time(key, layout, option);
  return key;
}

void fit_to_columns(Output& output, const Layout& layout) {
  Style& style = output.style;
  style.metrics = parse_metrics(output.metric_definitions, layout);
  if (output.plain_metric_names) std::ranges::for_each(style.metrics, &Metric::keep_plain_name);
  if (style.position && layout.clock.kind == Clock::Kind::kNone) {
    throw Error("--position: there are only totals", "add an interval, as in -I 1M:instructions");
  }
  if (style.position && std::ranges::count(style.metrics, "position", &Metric::name) != 0) {
    throw Error("--position: a metric has that name", "rename the metric");
  }
  if (!output.plot && !is_drawn(style.format)) {
    if (output.chart_names.empty()) return;
    throw Error("--chart has nothing to draw", "add --plot, or --format html, svg or perfetto");
  }
  if (layout.clock.kind == Clock::Kind::kNone && (output.plot || style.format != Format::kHtml)) {
    throw Error("there are only totals, and no rows to draw",
                "measure with an interval, as in -I 1M:instructions");
  }
  style.charts = named_curves(output.chart_names, layout, style.metrics);
}

}  // namespace perfslice
