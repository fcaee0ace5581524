// The numbers of processes, threads and descriptors, as users write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfslice {

std::optional<int32_t> parse_id(std::string_view text);

// Between commas, or the spaces and newlines that pidof and pgrep print. Throws Error.
std::vector<int32_t> parse_ids(const std::vector<std::string>& lists, const std::string& option);

}  // namespace perfslice
