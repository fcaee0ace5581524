#include "compare/gate_subject.h"

#include <fmt/core.h>

#include <algorithm>

#include "compare/code_changes.h"
#include "core/text.h"
#include "report/formulas.h"

namespace perfslice {
namespace {

bool take_prefix(std::string_view& name, std::string_view prefix) {
  if (!lowercase(name).starts_with(prefix)) return false;
  name = trimmed(name.substr(prefix.size()));
  return true;
}

bool take_suffix(std::string_view& name, std::string_view suffix) {
  if (!lowercase(name).ends_with(suffix)) return false;
  name = trimmed(name.substr(0, name.size() - suffix.size()));
  return true;
}

// A function's name may have an @ too, as in puts@plt. Gives nullopt if B counts the event
// otherwise.
std::optional<ColumnPair> take_event(std::string_view& name, const Gate& gate,
                                     const Comparison& comparison) {
  const Layout& in_a = comparison.a().layout();
  const size_t at = name.find('@');
  const std::optional<size_t> column = at != std::string_view::npos
                                           ? find_column(in_a, name.substr(0, at), gate.option())
                                           : std::nullopt;
  if (!column) return comparison.default_event();
  name = trimmed(name.substr(at + 1));
  const std::optional<ColumnPair> pair = comparison.pair_of(*column);
  const bool is_alike =
      pair && in_a.columns[pair->a].name == comparison.b().layout().columns[pair->b].name;
  return is_alike ? pair : std::nullopt;
}

std::optional<Change> region_named(std::string_view name, const std::vector<Change>& regions) {
  auto region = std::ranges::find(regions, name, &Change::name);
  if (region == regions.end()) {
    region = std::ranges::find(regions, lowercase(name),
                               [](const Change& each) { return lowercase(each.name); });
  }
  return region != regions.end() ? std::optional(*region) : std::nullopt;
}

}  // namespace

std::optional<Change> part_named_by(const Gate& gate, const Comparison& comparison) {
  if (comparison.pairs().empty()) return std::nullopt;
  std::string_view name = gate.name;
  const std::optional<ColumnPair> event = take_event(name, gate, comparison);
  if (!event) return std::nullopt;
  const bool is_region = take_prefix(name, "region:");
  const bool is_function = take_prefix(name, "function:");
  const bool with_callees = take_suffix(name, "+callees");

  const ComparedRun& a = comparison.a();
  const ComparedRun& b = comparison.b();
  const std::string& counted = a.layout().columns[event->a].name;
  std::optional<Change> part;
  if (!is_function && !with_callees) part = region_named(name, region_changes(a, b, *event));
  if (part) {
    part->name = fmt::format("{} in region {}", counted, in_quotes(part->name));
    return part;
  }
  if (!is_region) part = named_function(a, b, *event, std::string(name), with_callees);
  if (part) {
    part->name = fmt::format("{} in function {}{}", counted, in_quotes(name),
                             with_callees ? " and its callees" : "");
  }
  return part;
}

}  // namespace perfslice
