#include "core/profile.h"

#include <utility>
#include <variant>

#include "core/code.h"

namespace perfslice {

ProfiledCode::ProfiledCode(std::vector<size_t> recorded_columns)
    : columns(std::move(recorded_columns)),
      texts{"", kUnknownCode, "[start]", "[signal]"},
      contexts(1) {
  for (uint32_t function = 0; function < kFirstReal; ++function) {
    functions.push_back({function + 1, function == kUnknown ? 1U : 0U});
    instructions.push_back({.function = function});
  }
}

std::vector<size_t> profiled_columns(const Layout& layout) {
  std::vector<size_t> profiled;
  for (size_t index = 0; index < layout.columns.size(); ++index) {
    const Encoding& encoding = layout.columns[index].encoding;
    if (encoding == Encoding(CountedEvent::kInstructions)) {
      profiled.insert(profiled.begin(), index);
    } else if (std::holds_alternative<CountedEvent>(encoding) ||
               std::holds_alternative<ModelledEvent>(encoding)) {
      profiled.push_back(index);
    }
  }
  return profiled;
}

}  // namespace perfslice
