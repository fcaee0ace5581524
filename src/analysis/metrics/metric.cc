#include "analysis/metrics/metric.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

constexpr const char* kExample = "write it like 'mpki=1000*branch-misses/instructions'";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.' ||
         letter == ':';
}
bool joins_words(char letter) { return letter == '-' || letter == '/'; }

}  // namespace

class Metric::Parser {
 public:
  Parser(std::string_view text, const Names& names, std::string_view option)
      : text_(text), rest_(text), names_(names), option_(option) {}

  std::vector<Term> parse() {
    if (text_.size() > kLongest) {
      fail("is longer than " + std::to_string(kLongest) + " characters", "shorten it");
    }
    sum(0);
    if (!trimmed(rest_).empty()) fail("lacks an operator before " + in_quotes(trimmed(rest_)));
    return terms_;
  }

 private:
  [[noreturn]] void fail(const std::string& cause, const std::string& remedy = kExample) const {
    throw Error(std::string(option_) + ": " + in_quotes(text_) + " " + cause, remedy);
  }

  bool take(char letter) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void sum(size_t depth) {
    product(depth);
    for (bool add = false; (add = take('+')) || take('-');) {
      product(depth);
      terms_.push_back({add ? Operation::kAdd : Operation::kSubtract});
    }
  }

  void product(size_t depth) {
    factor(depth);
    for (bool multiply = false; (multiply = take('*')) || take('/');) {
      factor(depth);
      terms_.push_back({multiply ? Operation::kMultiply : Operation::kDivide});
    }
  }

  void factor(size_t depth) {
    if (depth > kDeepest) {
      fail("nests deeper than " + std::to_string(kDeepest) + " levels", "simplify it");
    }
    if (take('-')) {
      factor(depth + 1);
      terms_.push_back({Operation::kNegate});
    } else if (take('(')) {
      sum(depth + 1);
      if (!take(')')) fail("lacks a closing bracket");
    } else if (take('{')) {
      braced_name();
    } else if (rest_.empty()) {
      fail("ends where a number or an event should be");
    } else if (is_digit(rest_[0]) || rest_[0] == '.') {
      number();
    } else if (is_word(rest_[0])) {
      name();
    } else {
      fail("has no number or event before " + in_quotes(rest_));
    }
  }

  void number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail("holds a number that cannot be read, at " + in_quotes(rest_));
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    constexpr std::string_view kSuffixes = "kmgt";
    const size_t suffix = rest_.empty() ? kSuffixes.npos : kSuffixes.find(lowercase(rest_)[0]);
    if (suffix != kSuffixes.npos) {
      value *= std::pow(1000.0, static_cast<double>(suffix + 1));
      rest_.remove_prefix(1);
    }
    terms_.push_back({Operation::kNumber, value});
  }

  bool push_name(std::string_view name) {
    if (lowercase(name) == "time-ns") {
      terms_.push_back({Operation::kWallTime});
      return true;
    }
    const std::optional<size_t> column = names_.find(name);
    if (column) terms_.push_back({.operation = Operation::kColumn, .column = *column});
    return column.has_value();
  }

  [[noreturn]] void unknown(std::string_view name) const {
    fail("names the unknown event " + in_quotes(name), names_.remedy(name));
  }

  void braced_name() {
    const size_t end = rest_.find('}');
    if (end == std::string_view::npos) fail("lacks a closing brace");
    if (!push_name(trimmed(rest_.substr(0, end)))) unknown(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
  }

  void name() {
    constexpr size_t kLongestName = 128;
    size_t run = 0;
    while (run < rest_.size() && (is_word(rest_[run]) || joins_words(rest_[run]))) ++run;
    for (size_t length = std::min(run, kLongestName); length != 0; --length) {
      if (length != run && !joins_words(rest_[length])) continue;
      if (push_name(rest_.substr(0, length))) return rest_.remove_prefix(length);
    }
    unknown(rest_.substr(0, std::min(run, rest_.find('/'))));
  }

  std::string_view text_;
  std::string_view rest_;
  const Names& names_;
  std::string_view option_;
  std::vector<Term> terms_;
};

Metric Metric::parse_formula(std::string_view text, const Names& names, std::string_view option) {
  Metric metric;
  metric.name_ = trimmed(text);
  metric.terms_ = Parser(text, names, option).parse();
  return metric;
}

Metric Metric::parse_definition(std::string_view text, const Names& names) {
  constexpr size_t kLongestName = 64;
  const size_t equals = text.find('=');
  const std::string_view name = trimmed(text.substr(0, equals));
  if (equals == std::string_view::npos || name.empty()) {
    throw Error("--metric: " + in_quotes(text) + " is not NAME=FORMULA", kExample);
  }
  const auto is_plain = [](char letter) {
    return is_word(letter) || letter == '-' || letter == '%';
  };
  if (name.size() > kLongestName || !is_word(name[0]) || !std::ranges::all_of(name, is_plain)) {
    throw Error("--metric: " + in_quotes(name) + " cannot name a column",
                "use up to 64 letters, digits, dots, dashes and underscores");
  }
  Metric metric = parse_formula(text.substr(equals + 1), names, "--metric");
  metric.name_ = name;
  return metric;
}

std::optional<double> Metric::of(const Row& row) const {
  if (!row.counted) return std::nullopt;
  // Each level of brackets leaves at most two operands on the stack: a sum and a product.
  std::array<double, 2 * kDeepest + 4> stack;
  double* top = stack.data();  // Slot 0 stays unused.
  for (const Term& term : terms_) {
    switch (term.operation) {
      case Operation::kNumber:
        *++top = term.number;
        break;
      case Operation::kColumn:
        if (!row.has_count(term.column)) return std::nullopt;
        *++top = static_cast<double>(row.counts[term.column]);
        break;
      case Operation::kWallTime:
        if (row.wall_ns == 0) return std::nullopt;
        *++top = static_cast<double>(row.wall_ns);
        break;
      case Operation::kNegate:
        *top = -*top;
        break;
      case Operation::kAdd:
        --top;
        *top += top[1];
        break;
      case Operation::kSubtract:
        --top;
        *top -= top[1];
        break;
      case Operation::kMultiply:
        --top;
        *top *= top[1];
        break;
      case Operation::kDivide:
        --top;
        if (top[1] == 0) return std::nullopt;
        *top /= top[1];
        break;
    }
  }
  // Adding 0 turns -0 into 0.
  return std::isfinite(*top) ? std::optional(*top + 0.0) : std::nullopt;
}

Metric Metric::of_column(size_t column) {
  Metric metric;
  metric.terms_ = {{.operation = Operation::kColumn, .column = column}};
  return metric;
}

std::optional<size_t> Metric::single_column() const {
  const bool is_column = terms_.size() == 1 && terms_[0].operation == Operation::kColumn;
  return is_column ? std::optional(terms_[0].column) : std::nullopt;
}

const Metric::Term* Metric::divisor() const {
  const Term* found = nullptr;
  for (size_t at = 1; at < terms_.size(); ++at) {
    const Term& operand = terms_[at - 1];
    if (terms_[at].operation != Operation::kDivide || operand.operation == Operation::kNumber) {
      continue;
    }
    if (found != nullptr) return nullptr;
    found = &operand;
  }
  return found;
}

std::optional<size_t> Metric::denominator() const {
  const Term* term = divisor();
  if (term == nullptr || term->operation != Operation::kColumn) return std::nullopt;
  return term->column;
}

bool Metric::is_per_wall_time() const {
  const Term* term = divisor();
  return term != nullptr && term->operation == Operation::kWallTime;
}

std::vector<size_t> Metric::parts() const {
  std::vector<size_t> columns;
  for (const Term& term : terms_) {
    if (term.operation == Operation::kColumn) columns.push_back(term.column);
  }
  return columns;
}

bool Metric::uses_wall_time() const {
  return std::ranges::count(terms_, Operation::kWallTime, &Term::operation) != 0;
}

std::string Metric::label(const std::vector<Column>& columns) const {
  if (is_plain_) return name_;
  Origin weakest = Origin::kMeasured;
  bool translated = false;
  bool native = false;
  for (const Term& term : terms_) {
    if (term.operation != Operation::kColumn) continue;
    weakest = std::max(weakest, columns[term.column].origin);
    translated |= columns[term.column].is_translated();
    native |= columns[term.column].is_native();
  }
  if (weakest == Origin::kPerturbed) return (translated ? "translated/" : "tsc/") + name_ + "/";
  if (weakest == Origin::kModelled) return "model/" + name_ + "/";
  return native ? "native/" + name_ + "/" : name_;
}

}  // namespace perfslice
