#include "core/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace perfslice {
namespace {

// The length of the first character, or 0 if it is malformed or a control.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;

  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  // Below these lie the C1 controls and the overlong forms.
  constexpr std::array<uint32_t, 3> kLowest = {0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLowest[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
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
