#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfslice {

// Text that is safe on one line of a terminal: control characters and bytes that are not UTF-8
// become \xNN.
std::string printable(std::string_view text);

// The width of the text in terminal columns.
size_t display_width(std::string_view text);
std::string cut_to_width(std::string_view text, size_t width);

// The text in single quotes, for messages; shortened if it is very long.
std::string in_quotes(std::string_view text);

// ASCII only, whatever the locale.
std::string lowercase(std::string_view text);

// Without leading and trailing white space.
std::string_view trimmed(std::string_view text);

// The words, separated by spaces.
std::string joined(const std::vector<std::string>& words);

// What follows the last slash.
std::string base_name(std::string_view path);

// "did you mean 'X'?" if `word` looks like a typo of the candidate X; otherwise `fallback`.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       const std::string& fallback);

}  // namespace perfslice
