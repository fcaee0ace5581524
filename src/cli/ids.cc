#include "cli/ids.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {

std::optional<int32_t> parse_id(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number > INT32_MAX) return std::nullopt;
  return static_cast<int32_t>(*number);
}

std::vector<int32_t> parse_ids(const std::vector<std::string>& lists, const std::string& option) {
  std::vector<int32_t> ids;
  for (std::string list : lists) {
    std::ranges::replace_if(
        list, [](char letter) { return letter == ' ' || letter == '\n'; }, ',');
    for (const std::string& word : split_terms(list)) {
      const auto id = parse_id(word);
      if (!id)
        throw Error(option + ": " + in_quotes(word) + " is not an id", "write it like 4711,4712");
      ids.push_back(*id);
    }
  }
  if (ids.empty()) throw Error(option + " has no id", "write it like 4711,4712");
  return ids;
}

}  // namespace perfslice
