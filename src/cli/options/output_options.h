// The options that say how to print, and where.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/options/command_line.h"
#include "report/output.h"

namespace perfslice {

// Each function declares options that fill in its second argument, which must outlive the parsing.

// --metric, and -M for the metrics that perf has names for. Each becomes NAME=FORMULA.
void add_metric_options(CommandLine& line, std::vector<std::string>& definitions, const char* help);

// Metrics, the format and the file: for `stat`, `report` and `diff`. `takes_format` is
// offered each name of a format first.
void add_output_options(CommandLine& line, Output& output, const char* formats_help,
                        const std::function<bool(const std::string&)>& takes_format = {});

// --position, --plot and --chart: for `stat` and `report`.
void add_timeline_options(CommandLine& line, Output& output);

// The argument of -o. Throws Error if the name was left out.
std::string output_name(const std::string& text);

}  // namespace perfslice
