#include "analysis/regions/labels.h"

#include <algorithm>

#include "core/text.h"

namespace perfslice {
namespace {

// Removes the first entry from the list, and returns it.
std::string_view take_entry(std::string_view& list) {
  const std::string_view entry = list.substr(0, list.find(';'));
  list.remove_prefix(std::min(entry.size() + 1, list.size()));
  return entry;
}

}  // namespace

std::string Labels::entry_for(const Mark& mark) {
  std::string entry = mark.kind == Mark::Kind::kPoint ? "mark=" : "region=";
  for (const char letter : printable(mark.name)) {
    letter == ';' ? entry += "\\x3b" : entry += letter;
  }
  return entry;
}

void Labels::add(std::string_view entry) {
  if (entries_ > kMost) return;
  for (std::string_view rest = text_; !rest.empty();) {
    if (take_entry(rest) == entry) return;
  }
  if (entries_ != 0) text_ += ';';
  text_ += entries_++ == kMost ? kMore : entry;
}

bool Labels::has_mark() const {
  return text_.starts_with("mark=") || text_.find(";mark=") != std::string::npos;
}

void Labels::add(const Labels& other) {
  for (std::string_view rest = other.text_; !rest.empty();) add(take_entry(rest));
}

}  // namespace perfslice
