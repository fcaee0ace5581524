// Parsers for the counts, durations and ids in options.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfslice {

// The kernel's limit on a period.
inline constexpr uint64_t kLargestQuantity = std::numeric_limits<int64_t>::max();

// parse_count and parse_duration accept 0. Their Errors start with `option`, such as "-I".

// 10000, 10k, 2.5M, 1G, 1e6, 10_000, 10,000 or "10 000", in any case.
uint64_t parse_count(std::string_view text, std::string_view option);

// What a duration without a unit means.
enum class BareNumber : uint8_t { kMilliseconds, kNanoseconds };

// A number and ns, us, ms, s or min. Returns nanoseconds.
uint64_t parse_duration(std::string_view text, BareNumber bare, std::string_view option);

// Parses a pid, a tid or a descriptor number.
std::optional<int32_t> parse_id(std::string_view text);
// Ids separated by commas, or by the spaces and newlines that pidof and pgrep print. Throws Error.
std::vector<int32_t> parse_ids(const std::vector<std::string>& lists, const std::string& option);

}  // namespace perfslice
