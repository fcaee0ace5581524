#include "output/place_texts.h"

#include "core/text.h"

namespace perfslice {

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

}  // namespace perfslice
