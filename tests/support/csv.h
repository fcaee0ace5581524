#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace perfslice::test {

std::vector<std::string> lines_of(const std::string& text);

// The fields of one line, with RFC 4180's quoting.
std::vector<std::string> fields_of(const std::string& line, char separator = ',');

// The output of `--format csv`. Anything malformed or missing throws. A column may be named
// without its `:u`.
class Csv {
 public:
  Csv() = default;
  explicit Csv(const std::string& text);

  const std::vector<std::string>& header() const { return header_; }
  size_t size() const { return rows_.size(); }

  std::vector<std::string> texts(const std::string& column) const;
  std::vector<uint64_t> numbers(const std::string& column) const;
  uint64_t sum(const std::string& column) const;

  // Each thread's rows, in the order of their first.
  std::vector<Csv> threads() const;
  // Each row without its pid and tid, for comparing runs.
  std::vector<std::string> anonymous_rows() const;

 private:
  std::vector<std::string> header_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace perfslice::test
