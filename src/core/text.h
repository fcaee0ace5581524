#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfslice {

// Text that is safe on one line of a terminal: control characters and bytes that are not UTF-8
// become \xNN.
std::string printable(std::string_view text);

// How many columns of a terminal the text takes.
size_t display_width(std::string_view text);
std::string cut_to_width(std::string_view text, size_t width);

// 'text', for messages; shortened if it is very long.
std::string in_quotes(std::string_view text);

// ASCII only, whatever the locale.
std::string lowercase(std::string_view text);

// Without leading and trailing white space.
std::string_view trimmed(std::string_view text);

// With spaces between them.
std::string joined(const std::vector<std::string>& words);

// What follows the last slash.
std::string base_name(std::string_view path);

// "did you mean 'X'?" for the candidate that `word` may be a slip for; otherwise `fallback`.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       const std::string& fallback);

}  // namespace perfslice
