#include "store/fields.h"

#include <charconv>

namespace perfslice {
namespace {

uint64_t parse_number(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    throw Malformed(in_quotes(text) + " is not a number");
  }
  return value;
}

}  // namespace

Fields::Fields(std::string_view bytes) {
  constexpr size_t kMostFields = 1'000'000;
  for (ByteReader reader(bytes); !reader.empty();) {
    within(all_.size() + 1, kMostFields, "the number of fields");
    all_.push_back({reader.text(), reader.text()});
  }
}

std::string Fields::text(std::string_view key) const {
  const auto found = std::ranges::find(all_, key, &Field::key);
  return std::string(found == all_.end() ? "" : found->value);
}

std::vector<std::string> Fields::texts(std::string_view key) const {
  std::vector<std::string> values;
  for (const Field& field : all_) {
    if (field.key == key) values.emplace_back(field.value);
  }
  return values;
}

uint64_t Fields::number(std::string_view key) const {
  const std::string value = text(key);
  return value.empty() ? 0 : parse_number(value);
}

std::vector<uint64_t> Fields::numbers(std::string_view key) const {
  std::vector<uint64_t> values;
  for (const std::string& value : texts(key)) values.push_back(parse_number(value));
  return values;
}

}  // namespace perfslice
