#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/labels.h"
#include "core/column.h"
#include "core/snapshot.h"
#include "output/text_buffer.h"

namespace perfslice {

inline constexpr std::string_view kNotCounted = "<not counted>";

// "partial;lost".
const std::string& note_text(Notes notes);

// The same, then the marks and regions, which may hold any printable text.
std::string note_text(Notes notes, const Labels& labels);

// For people, where one text is about all the columns: "lost; estimated (tsc/cycles/)".
std::string scoped_note_text(Notes notes, const std::vector<Column>& columns);

// One of the first two, as a JSON string.
void put_json_note(Notes notes, const Labels* labels, TextBuffer& out);

// A finite value for people: three decimals, or three digits if it is tiny.
std::string rounded(double value);

// `text` as one field between separators: quoted if it holds the separator or a quote, and with a
// leading apostrophe if a spreadsheet would take it for a formula.
std::string separated_field(std::string_view text, std::string_view separator);

// `text` as the content of an element of HTML or XML.
std::string markup_text(std::string_view text);

// `text` as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace perfslice
