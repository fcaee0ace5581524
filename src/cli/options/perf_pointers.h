#pragma once

#include <optional>
#include <string>
#include <string_view>

// What to do instead, for what perf has and we do not. Nothing if perf does not have it either.
namespace perfslice {

// `option` is like "-g" or "--call-graph", and was given to our `subcommand`.
std::optional<std::string> pointer_for_perf_option(std::string_view subcommand,
                                                   std::string_view option);

// Also for the options that perf takes before its subcommand.
std::optional<std::string> pointer_for_perf_subcommand(std::string_view word);

}  // namespace perfslice
