// The options that say what to run and what to count.
#pragma once

#include "cli/options/command_line.h"
#include "plan/request.h"

namespace perfslice {

// Paragraphs of --help.
extern const char* const kEventsHelp;
extern const char* const kStatusHelp;

// Each function declares options that fill in `request`, which must outlive the parsing.

// -I. Its help ends with `without`, which says what happens if -I is not given.
void add_interval_option(CommandLine& line, Request& request, const char* without);
// What to count, and the command: for `stat`, `record` and `run`.
void add_run_options(CommandLine& line, Request& request);
// Rows, targets and repeats: for `stat` and `record`; call it after the two above. `detail_names`
// is the spelling of the option that adds cache events.
void add_row_options(CommandLine& line, Request& request, const char* detail_names);

// The parts of add_run_options that `trace` also has, with its own help text.
void add_engine_option(CommandLine& line, Request& request, const char* help);
void add_region_option(CommandLine& line, Request& request, const char* help);
void add_limit_option(CommandLine& line, Request& request, const char* kind, const char* help);
void add_wait_option(CommandLine& line, Request& request);

// Call after parsing. Throws Error if the request needs a command and the line has none.
void take_command(const CommandLine& line, Request& request);

}  // namespace perfslice
