#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "store/buffered_source.h"
#include "store/input.h"

namespace perfslice {

inline constexpr std::string_view kPerfMagic = "PERFILE2";
inline constexpr std::string_view kSwappedPerfMagic = "2ELIFREP";

// `source` is at the magic. Throws Error.
std::unique_ptr<Input> open_perf_data(BufferedSource source, const std::string& name,
                                      const OpenParts& open_parts);

}  // namespace perfslice
