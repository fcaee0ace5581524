// Writes key-value pairs, both as text. A key may repeat, and readers ignore unknown keys.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "store/bytes.h"

namespace perfslice {

class FieldWriter {
 public:
  FieldWriter& text(std::string_view key, std::string_view value) {
    put_text(bytes_, key);
    put_text(bytes_, value);
    return *this;
  }
  FieldWriter& texts(std::string_view key, const std::vector<std::string>& values) {
    for (const std::string& value : values) text(key, value);
    return *this;
  }
  FieldWriter& number(std::string_view key, uint64_t value) {
    return text(key, std::to_string(value));
  }
  template <typename Enum, size_t kSize>
  FieldWriter& choice(std::string_view key, Enum value,
                      const std::array<const char*, kSize>& names) {
    return text(key, names.at(static_cast<size_t>(value)));
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Reads what FieldWriter wrote, and borrows the bytes. A missing key reads as empty, or 0. Every
// function may throw Malformed.
class Fields {
 public:
  struct Field {
    std::string_view key;
    std::string_view value;
  };

  explicit Fields(std::string_view bytes);

  const std::vector<Field>& all() const { return all_; }
  std::string text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  uint64_t number(std::string_view key) const;
  std::vector<uint64_t> numbers(std::string_view key) const;
  bool flag(std::string_view key) const { return number(key) != 0; }

  template <typename Enum, size_t kSize>
  Enum choice(const std::string& key, const std::array<const char*, kSize>& names) const {
    const std::string value = text(key);
    const auto found = std::find(names.begin(), names.end(), value);
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    if (value.empty()) throw Malformed("it has no " + key);
    throw TooNew("the " + key + " " + in_quotes(value) + " is unknown");
  }

 private:
  std::vector<Field> all_;
};

}  // namespace perfslice
