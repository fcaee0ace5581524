#pragma once

#include <string_view>

#include "output/text_buffer.h"

namespace perfslice {

// Writes JSON that may stand within a script element. It puts the commas.
class JsonWriter {
 public:
  explicit JsonWriter(TextBuffer& out) : out_(out) {}

  // Of the next value.
  JsonWriter& key(std::string_view name);

  // Control characters and bytes that are not UTF-8 show as \xNN, as in a terminal.
  void text(std::string_view value);
  void flag(bool value) { word(value ? "true" : "false"); }
  void null() { word("null"); }
  void integer(uint64_t value);
  void real(double value);  // Whole, or to five digits; null unless it is finite.

  template <typename Members>
  void object(Members put_members) {
    open('{');
    put_members();
    close('}');
  }
  template <typename Elements>
  void array(Elements put_elements) {
    open('[');
    put_elements();
    close(']');
  }
  template <typename Range, typename Put>
  void array(const Range& range, Put put) {
    array([&] {
      for (const auto& element : range) put(element);
    });
  }

 private:
  void begin_value();
  void word(std::string_view value);
  void open(char bracket);
  void close(char bracket);

  TextBuffer& out_;
  bool needs_comma_ = false;
};

}  // namespace perfslice
