#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/locator.h"

namespace perfslice {

// The fields of places, each escaped once for a format.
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

}  // namespace perfslice
