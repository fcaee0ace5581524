#include "output/json_writer.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "core/text.h"
#include "output/fields.h"

namespace perfslice {

void JsonWriter::begin_value() {
  if (std::exchange(needs_comma_, true)) out_.put(',');
}

void JsonWriter::word(std::string_view value) {
  begin_value();
  out_.put(value);
}

void JsonWriter::open(char bracket) {
  begin_value();
  out_.put(bracket);
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  out_.put(bracket);
  out_.end_row();
  needs_comma_ = true;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_.put(':');
  needs_comma_ = false;
  return *this;
}

void JsonWriter::text(std::string_view value) {
  begin_value();
  for (const char letter : json_string(printable(value))) {
    letter == '<' ? out_.put("\\u003c") : letter == '>' ? out_.put("\\u003e") : out_.put(letter);
  }
}

void JsonWriter::integer(uint64_t value) {
  begin_value();
  out_.put_integer(value);
}

void JsonWriter::real(double value) {
  if (!std::isfinite(value)) return null();
  if (value != std::trunc(value) && std::abs(value) < 1e5)
    return word(fmt::format("{:.5g}", value));
  begin_value();
  out_.put_real(std::round(value));
}

}  // namespace perfslice
