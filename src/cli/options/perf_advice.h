#pragma once

#include <optional>
#include <string>
#include <string_view>

// Advice for options and subcommands that perf has and we lack; nullopt if perf lacks them too.
namespace perfslice {

// `option` is like "-g" or "--call-graph", and was given to our `subcommand`.
std::optional<std::string> advice_on_perf_option(std::string_view subcommand,
                                                 std::string_view option);

// Also for the options that perf takes before its subcommand.
std::optional<std::string> advice_on_perf_subcommand(std::string_view word);

}  // namespace perfslice
