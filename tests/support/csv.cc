#include "support/csv.h"

#include <charconv>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>

namespace perfslice::test {

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> fields_of(const std::string& line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    if (quoted && line.compare(at, 2, "\"\"") == 0) {
      fields.back() += line[at++];
    } else if (line[at] == '"') {
      quoted = !quoted;
    } else if (line[at] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[at];
    }
  }
  return fields;
}

Csv::Csv(const std::string& text) {
  if (!text.ends_with('\n')) throw std::runtime_error("the CSV is empty or ends inside a row");
  for (const std::string& line : lines_of(text)) {
    std::vector<std::string> fields = fields_of(line);
    if (header_.empty()) {
      header_ = std::move(fields);
    } else if (fields.size() == header_.size()) {
      rows_.push_back(std::move(fields));
    } else {
      throw std::runtime_error("a row does not match the header: " + line);
    }
  }
}

std::vector<std::string> Csv::texts(const std::string& column) const {
  for (size_t index = 0; index < header_.size(); ++index) {
    if (header_[index] != column && header_[index] != column + ":u") continue;
    std::vector<std::string> cells;
    cells.reserve(rows_.size());
    for (const auto& row : rows_) cells.push_back(row[index]);
    return cells;
  }
  throw std::runtime_error("no column " + column);
}

std::vector<uint64_t> Csv::numbers(const std::string& column) const {
  std::vector<uint64_t> values;
  for (const std::string& cell : texts(column)) {
    const char* end = cell.data() + cell.size();
    const auto [stop, error] = std::from_chars(cell.data(), end, values.emplace_back());
    if (error != std::errc() || stop != end) throw std::runtime_error("not a count: " + cell);
  }
  return values;
}

uint64_t Csv::sum(const std::string& column) const {
  const std::vector<uint64_t> values = numbers(column);
  return std::accumulate(values.begin(), values.end(), uint64_t{0});
}

// A tid may be used again, and then its intervals start from 0 again.
std::vector<Csv> Csv::threads() const {
  std::vector<Csv> threads;
  std::map<std::string, size_t> index_of;
  for (const auto& row : rows_) {
    const std::string& tid = row.at(1);
    if (row.at(2) == "0" || !index_of.contains(tid)) {
      index_of[tid] = threads.size();
      threads.emplace_back().header_ = header_;
    }
    threads[index_of[tid]].rows_.push_back(row);
  }
  return threads;
}

std::vector<std::string> Csv::anonymous_rows() const {
  std::vector<std::string> lines;
  for (const auto& row : rows_) {
    std::string& line = lines.emplace_back(row.at(2));
    for (size_t index = 3; index < row.size(); ++index) line.append(",").append(row[index]);
  }
  return lines;
}

}  // namespace perfslice::test
