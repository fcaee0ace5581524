#include "events/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

struct Suffix {
  std::string_view text;
  int exponent;
  unsigned factor = 1;
};

constexpr std::array<Suffix, 5> kMagnitudes = {{{"", 0}, {"k", 3}, {"m", 6}, {"g", 9}, {"t", 12}}};
constexpr std::array<Suffix, 11> kTimeUnits = {{{"ns", 0},
                                                {"nsec", 0},
                                                {"us", 3},
                                                {"\u00b5s", 3},
                                                {"\u03bcs", 3},
                                                {"usec", 3},
                                                {"ms", 6},
                                                {"msec", 6},
                                                {"s", 9},
                                                {"sec", 9},
                                                {"min", 10, 6}}};
// Digit group separators, including the no-break and thin spaces found in documents.
constexpr std::array<std::string_view, 7> kGroupMarks = {"_",      ",",      " ",     "'",
                                                         "\u00a0", "\u2009", "\u202f"};

std::optional<Suffix> find_suffix(std::span<const Suffix> table, std::string_view text) {
  for (const Suffix& suffix : table) {
    if (suffix.text == text) return suffix;
  }
  return std::nullopt;
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

// A decimal number and its suffix. The arithmetic is on digits, so that nothing is rounded.
class Number {
 public:
  Number(std::string_view text, std::string_view option, std::string_view examples)
      : subject_(fmt::format("{}: {}", option, in_quotes(trimmed(text)))),
        examples_(examples),
        rest_(trimmed(text)) {
    if (rest_.starts_with('-')) refuse("is negative");
    if (rest_.starts_with('+')) rest_.remove_prefix(1);
    read_whole_part();
    read_fraction();
    if (digits_.empty()) refuse("is not a number");
    read_exponent();
  }

  std::string suffix() const { return lowercase(trimmed(rest_)); }

  // "10.000" means ten thousand in much of Europe.
  bool looks_grouped_by_dot() const { return dot_and_three_digits_ && rest_.empty(); }

  uint64_t scaled(const Suffix& suffix, std::string_view unit) const {
    std::string digits = digits_;
    int exponent = exponent_ + suffix.exponent;
    for (; exponent < 0 && !digits.empty(); ++exponent) {
      if (digits.back() != '0') refuse(fmt::format("is not a whole number{}", unit));
      digits.pop_back();
    }
    digits.append(static_cast<size_t>(std::max(exponent, 0)), '0');
    const uint64_t largest = kLargestQuantity / suffix.factor;
    uint64_t value = 0;
    for (const char digit : digits) {
      const auto next = static_cast<uint64_t>(digit - '0');
      if (value > (largest - next) / 10) {
        throw Error(subject_ + " is too large",
                    fmt::format("the limit is {}{}", kLargestQuantity, unit.empty() ? "" : " ns"));
      }
      value = value * 10 + next;
    }
    return value * suffix.factor;
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw Error(subject_ + " " + fault, fmt::format("write it like {}", examples_));
  }

 private:
  std::string_view take_digits() {
    const size_t size = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    const std::string_view digits = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return digits;
  }

  // Takes and returns a group separator, if one comes next and is followed by a digit.
  std::string_view take_group_mark() {
    for (const std::string_view mark : kGroupMarks) {
      if (rest_.starts_with(mark) && starts_with_digit(rest_.substr(mark.size()))) {
        rest_.remove_prefix(mark.size());
        return mark;
      }
    }
    return {};
  }

  void read_whole_part() {
    digits_ = take_digits();
    if (digits_.empty()) return;
    const bool may_be_grouped = digits_.size() <= 3 && digits_[0] != '0';
    for (auto mark = take_group_mark(); !mark.empty(); mark = take_group_mark()) {
      const std::string_view group = take_digits();
      if (mark != "_" && (group.size() != 3 || !may_be_grouped)) {
        refuse("is ambiguous: digits go in groups of three, and the decimal mark is a dot");
      }
      digits_ += group;
    }
  }

  void read_fraction() {
    if (!rest_.starts_with('.')) return;
    rest_.remove_prefix(1);
    const std::string_view fraction = take_digits();
    dot_and_three_digits_ = fraction.size() == 3;
    digits_ += fraction;
    exponent_ = -static_cast<int>(fraction.size());
  }

  void read_exponent() {
    if (!rest_.starts_with('e') && !rest_.starts_with('E')) return;
    const bool negative = rest_.substr(1).starts_with('-');
    const size_t prefix = negative || rest_.substr(1).starts_with('+') ? 2 : 1;
    if (!starts_with_digit(rest_.substr(prefix))) return;
    rest_.remove_prefix(prefix);
    constexpr int kBeyondAnyLimit = 1'000'000;
    int power = 0;
    for (const char digit : take_digits()) {
      power = std::min(power * 10 + (digit - '0'), kBeyondAnyLimit);
    }
    exponent_ += negative ? -power : power;
  }

  std::string subject_;
  std::string_view examples_;
  std::string_view rest_;
  std::string digits_;
  int exponent_ = 0;
  bool dot_and_three_digits_ = false;
};

}  // namespace

uint64_t parse_count(std::string_view text, std::string_view option) {
  const Number number(text, option, "100, 10,000, 10k, 2.5M or 1e6");
  if (number.looks_grouped_by_dot()) number.refuse("is ambiguous: a dot is the decimal mark");
  const auto suffix = find_suffix(kMagnitudes, number.suffix());
  if (suffix) return number.scaled(*suffix, "");
  number.refuse(find_suffix(kTimeUnits, number.suffix()) ? "is a time, where a count is needed"
                                                         : "is not a count");
}

uint64_t parse_duration(std::string_view text, BareNumber bare, std::string_view option) {
  const Number number(text, option, "500us, 100ms or 2s");
  const std::string suffix = number.suffix();
  if (const auto unit = find_suffix(kTimeUnits, suffix)) {
    return number.scaled(*unit, " of nanoseconds");
  }
  if (!find_suffix(kMagnitudes, suffix)) number.refuse("is not a time");
  // 1M is a million, but 1m might be a minute or a millisecond.
  if (bare == BareNumber::kNanoseconds && !trimmed(text).ends_with('m')) {
    return parse_count(text, option);
  }
  if (!suffix.empty()) number.refuse("is ambiguous as a time");
  return number.scaled(*find_suffix(kTimeUnits, "ms"), " of nanoseconds");
}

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
