// The text of notes, numbers and code places, and escaping for each format.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/regions/labels.h"
#include "core/code.h"
#include "core/column.h"
#include "core/snapshot.h"
#include "output/text_buffer.h"

namespace perfslice {

inline constexpr std::string_view kNotCounted = "<not counted>";

// "partial;lost".
const std::string& note_text(Notes notes);

// The same, then the marks and regions, which may hold any printable text.
std::string note_text(Notes notes, const Labels& labels);

// A function's name in at most `width` columns. Template arguments and parameters go first,
// innermost first, and then the middle.
std::string shortened_name(std::string name, size_t width);

// For people, where one text covers all the columns: "lost; estimated (tsc/cycles/)".
std::string scoped_note_text(Notes notes, const std::vector<Column>& columns);

// Writes note_text, with the labels if there are any, as a JSON string.
void put_json_note(Notes notes, const Labels* labels, TextBuffer& out);

// A finite value for people: three decimals, or three significant digits if it is tiny.
std::string rounded(double value);

// `text` as one field between separators: quoted if it holds the separator or a quote, and with a
// leading apostrophe if a spreadsheet would take it for a formula.
std::string separated_field(std::string_view text, std::string_view separator);

// `text` as the content of an element of HTML or XML.
std::string markup_text(std::string_view text);

// `text` as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// A cache of each CodePlace's function, file and source line, escaped for one format.
class PlaceTexts {
 public:
  static constexpr std::array kNames = {"function", "file", "source"};
  using Texts = std::array<std::string, kNames.size()>;
  using Escape = std::function<std::string(std::string_view)>;

  explicit PlaceTexts(Escape escape) : escape_(std::move(escape)) {}

  // Valid until the next call.
  const Texts& of(const CodePlace& place);

  // "main (bzip2, bzip2.c:1968)".
  static std::string for_people(const Texts& texts);

 private:
  Escape escape_;
  std::unordered_map<const CodePlace*, Texts> known_;
};

// Indented, with a final newline, and with strings escaped as by json_string.
std::string json_document(const nlohmann::ordered_json& json);

}  // namespace perfslice
