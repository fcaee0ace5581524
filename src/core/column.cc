#include "core/column.h"

#include "core/text.h"

namespace perfslice {

std::vector<size_t> columns_named(const std::vector<Column>& columns, std::string_view name) {
  const std::string wanted = lowercase(trimmed(name));
  std::vector<size_t> exact, loose;
  for (size_t index = 0; index < columns.size() && !wanted.empty(); ++index) {
    const std::string own = lowercase(columns[index].name);
    if (own == wanted) exact.push_back(index);
    if (columns[index].counts_samples) continue;
    if (lowercase(columns[index].event) == wanted || own.starts_with(wanted + ":")) {
      loose.push_back(index);
    }
  }
  return exact.empty() ? loose : exact;
}

std::optional<size_t> samples_of(const std::vector<Column>& columns, size_t index) {
  const std::string name = samples_name(columns[index]);
  for (size_t other = 0; other < columns.size(); ++other) {
    if (columns[other].name == name) return other;
  }
  return std::nullopt;
}

std::string column_names(const std::vector<Column>& columns) {
  std::string names;
  for (const Column& column : columns) {
    if (!column.counts_samples) names.append(names.empty() ? "" : ", ") += column.name;
  }
  return names;
}

}  // namespace perfslice
