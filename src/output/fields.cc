#include "output/fields.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cmath>

#include "analysis/rows/column_notes.h"
#include "core/column.h"
#include "core/text.h"

namespace perfslice {

const std::string& note_text(Notes notes) {
  static const auto texts = [] {
    constexpr std::array<const char*, kNoteFlags> kNames = {"partial", "late", "lost", "throttled",
                                                            "estimated"};
    std::array<std::string, 1 << kNoteFlags> all;
    for (size_t set = 0; set < all.size(); ++set) {
      for (size_t flag = 0; flag < kNames.size(); ++flag) {
        if ((set >> flag & 1) != 0) all[set].append(all[set].empty() ? "" : ";") += kNames[flag];
      }
    }
    return all;
  }();
  return texts[flags_of(notes)];
}

std::string note_text(Notes notes, const Labels& labels) {
  return note_text(notes) + (notes != 0 ? ";" : "") + labels.text();
}

std::string scoped_note_text(Notes notes, const std::vector<Column>& columns) {
  std::string text;
  for (Notes flag = 1; flag <= kAllFlags; flag <<= 1) {
    std::string names;
    bool is_on_all = true;
    for (size_t column = 0; column < columns.size(); ++column) {
      if (columns[column].counts_samples) continue;
      if ((notes_on(notes, columns, column) & flag) == 0) {
        is_on_all = false;
      } else {
        names.append(names.empty() ? "" : ", ") += columns[column].name;
      }
    }
    if (names.empty()) continue;
    text.append(text.empty() ? "" : "; ") += note_text(flag);
    if (!is_on_all) text += " (" + names + ")";
  }
  return text;
}

void put_json_note(Notes notes, const Labels* labels, TextBuffer& out) {
  if (labels != nullptr) return out.put(json_string(note_text(notes, *labels)));
  out.put('"');
  out.put(note_text(notes));
  out.put('"');
}

std::string rounded(double value) {
  const bool is_tiny = value != 0 && std::abs(value) < 0.01;
  return is_tiny ? fmt::format("{:.3g}", value) : fmt::format("{:.3f}", value);
}

std::string markup_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    is_markup ? result += fmt::format("&#{};", int{letter}) : result += letter;
    // XML forbids U+FFFE and U+FFFF, even as references, so they become U+FFFD.
    if (result.ends_with("\xef\xbf\xbe") || result.ends_with("\xef\xbf\xbf"))
      result.back() = '\xbd';
  }
  return result;
}

std::string separated_field(std::string_view text, std::string_view separator) {
  std::string field = printable(text);
  // A leading # would make a parser of perf's output skip the line.
  if (trimmed(field).find_first_of("=+-@#") == 0) field.insert(0, 1, '\'');
  if (field.find(separator) == std::string::npos && field.find('"') == std::string::npos) {
    return field;
  }
  std::string quoted(1, '"');
  for (const char letter : field) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted += '"';
}

std::string json_string(std::string_view text) {
  // ASCII only, so that no control character reaches a terminal.
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_document(const nlohmann::ordered_json& json) {
  return json.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

const PlaceTexts::Texts& PlaceTexts::of(const CodePlace& place) {
  constexpr size_t kMostKnown = 50'000;
  if (known_.size() == kMostKnown) known_.clear();
  const auto [found, is_new] = known_.try_emplace(&place);
  if (is_new) {
    found->second = {escape_(place.function->name), escape_(place.function->file),
                     escape_(place.source)};
  }
  return found->second;
}

std::string PlaceTexts::for_people(const Texts& texts) {
  const auto& [function, file, source] = texts;
  if (file == kUnknownCode) return function;
  return function + " (" + base_name(file) + (source.empty() ? "" : ", " + base_name(source)) + ")";
}

std::string shortened_name(std::string name, size_t width) {
  constexpr int kDeepest = 4;
  const std::string whole = name;
  for (int kept = kDeepest; kept >= 0 && display_width(name) > width; --kept) {
    name.clear();
    int depth = 0;
    for (size_t at = 0; at < whole.size(); ++at) {
      const char letter = whole[at];
      const std::string_view before(whole.data(), at);
      const bool in_operator =
          before.substr(0, before.find_last_not_of("<>-(") + 1).ends_with("operator");
      if (!in_operator && (letter == '>' || letter == ')') && depth != 0) --depth;
      if (depth <= kept) name += letter;
      if (!in_operator && (letter == '<' || letter == '(') && depth++ == kept &&
          whole[at + 1] != ')')
        name += "...";
    }
  }
  if (display_width(name) <= width || width < 8) return name;
  size_t tail = name.size() - std::min(name.size(), width / 2);
  while (tail < name.size() && (name[tail] & 0xc0) == 0x80) ++tail;
  return cut_to_width(name, width - width / 2 - 3) + "..." + name.substr(tail);
}

}  // namespace perfslice
