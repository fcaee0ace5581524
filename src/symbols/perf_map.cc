#include "symbols/perf_map.h"

#include <sys/stat.h>

#include <charconv>
#include <fstream>
#include <utility>

#include "core/text.h"

namespace perfslice {
namespace {

bool take_hex(std::string_view& text, uint64_t& value) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
  if (error != std::errc() || end == text.end() || (*end != ' ' && *end != '\t')) return false;
  text = trimmed({end, text.end()});
  return true;
}

}  // namespace

PerfMap read_perf_map(const std::string& path, uint64_t skipped) {
  // Read only a regular file, since anybody can put a FIFO in /tmp.
  struct stat info {};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  PerfMap map{.modified = info.st_mtime, .bytes = skipped};
  if (std::cmp_less_equal(info.st_size, skipped)) return map;
  std::ifstream file(path);
  file.seekg(static_cast<std::streamoff>(skipped));
  for (std::string line; std::getline(file, line);) {
    if (!file.eof()) map.bytes += line.size() + 1;
    std::string_view rest = trimmed(line);
    Symbol symbol;
    if (!take_hex(rest, symbol.offset) || !take_hex(rest, symbol.size)) continue;
    symbol.name = rest;
    map.symbols.push_back(std::move(symbol));
  }
  return map;
}

}  // namespace perfslice
