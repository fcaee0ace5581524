#pragma once

#include <cstdint>

namespace perfslice::model {

// The golden ratio, which spreads neighbouring numbers over the high bits of a product.
inline constexpr uint64_t kFactor = 0x9e37'79b9'7f4a'7c15;

}  // namespace perfslice::model
