#include "core/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

namespace perfslice {
namespace {

// Decodes the first UTF-8 character. Returns its length in bytes; negative if it is malformed.
ssize_t first_character(std::string_view text, int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                          static_cast<ssize_t>(text.size()), &code);
}

// The length in bytes of the first character, or 0 if it is malformed or a control character.
size_t printable_length(std::string_view text) {
  int32_t code = 0;
  const ssize_t length = first_character(text, code);
  return length > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC ? length : 0;
}

// Removes the first character, and returns its width.
size_t take_character(std::string_view& text) {
  int32_t code = 0;
  const ssize_t length = first_character(text, code);
  text.remove_prefix(std::max<ssize_t>(length, 1));
  return length > 0 ? utf8proc_charwidth(code) : 1;
}

// Insertions, deletions, replacements and swaps of neighbours.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::vector<size_t>> cost(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t i = 0; i <= from.size(); ++i) {
    for (size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const size_t replace = cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replace, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    if (const size_t length = printable_length(text)) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      const auto byte = static_cast<uint8_t>(text[0]);
      result += {'\\', 'x', kHex[byte >> 4], kHex[byte & 0xf]};
      text.remove_prefix(1);
    }
  }
  return result;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += take_character(text);
  return width;
}

std::string cut_to_width(std::string_view text, size_t width) {
  std::string_view rest = text;
  for (size_t used = 0; !rest.empty();) {
    const size_t kept = text.size() - rest.size();
    if ((used += take_character(rest)) > width) return std::string(text.substr(0, kept));
  }
  return std::string(text);
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string result = "'";
  result += text.substr(0, kLongest);
  result += text.size() > kLongest ? "...'" : "'";
  return result;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : " ") += word;
  return text;
}

std::string base_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       const std::string& fallback) {
  constexpr size_t kLongestWord = 64;
  constexpr size_t kShortestPrefix = 4;
  const std::string typed = lowercase(word.substr(0, kLongestWord));
  const size_t tolerance = std::max<size_t>(1, typed.size() / 3);
  size_t best_distance = tolerance + 1;
  std::string best = fallback;
  for (const std::string& candidate : candidates) {
    const std::string known = lowercase(candidate);
    // There are thousands of vendor names, and most are ruled out by their length or letters.
    const size_t shared = static_cast<size_t>(std::ranges::count_if(
        known, [&](char letter) { return typed.find(letter) != typed.npos; }));
    const size_t at_least = std::max(typed.size(), known.size()) - std::min(shared, typed.size());
    size_t distance = at_least < best_distance ? edit_distance(typed, known) : at_least;
    if (typed.size() >= kShortestPrefix && known.starts_with(typed)) {
      distance = std::min(distance, tolerance);
    }
    if (distance < best_distance) {
      best_distance = distance;
      best = "did you mean " + in_quotes(candidate) + "?";
    }
  }
  return best;
}

}  // namespace perfslice
