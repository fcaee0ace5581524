#pragma once

#include <memory>
#include <string>

#include "cli/output_options.h"
#include "os/output_file.h"
#include "output/renderer.h"

namespace perfslice {

// What the output options come to: an open file, and a style.

bool names_file(const OutputOptions& options);

Style style_of(const OutputOptions& options);
// perf's table, whatever the format.
Style table_style(const OutputOptions& options);

// The rest throw Error.

// The file is left as it is until it is committed.
std::unique_ptr<OutputFile> open_output(const OutputOptions& options);
// Refuses to send a page to a terminal.
void check_not_shown(Format format, const OutputFile& file);
void check_spares_program(const OutputFile& file, const std::string& program);
// Fails if any output was lost.
void close_output(OutputFile& file);

}  // namespace perfslice
