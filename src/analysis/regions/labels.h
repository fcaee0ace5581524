#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/snapshot.h"

namespace perfslice {

// The marks that fell in a row and the regions that it touched, each once: "region=parse;mark=eof".
class Labels {
 public:
  static constexpr size_t kMost = 8;
  static constexpr std::string_view kMore = "more-marks";  // Replaces entries beyond kMost.

  // "mark=NAME" or "region=NAME". The name is made printable, and its semicolons become \x3b.
  static std::string entry_for(const Mark& mark);

  void add(std::string_view entry);
  void add(const Labels& other);
  void clear() {
    text_.clear();
    entries_ = 0;
  }

  bool empty() const { return entries_ == 0; }
  bool has_mark() const;  // False if it has only regions.
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  size_t entries_ = 0;
};

}  // namespace perfslice
