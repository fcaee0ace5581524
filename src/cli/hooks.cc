#include "cli/hooks.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/text.h"
#include "os/child.h"

namespace perfslice {

void run_hook(const char* option, const std::optional<std::string>& line, bool keep_off_stdout) {
  if (!line) return;
  Child shell(
      {.program = {"/bin/sh", {"sh", "-c", (keep_off_stdout ? "exec >&2; " : "") + *line}}});
  shell.exec();
  if (const int status = shell_status(shell.wait().wait_status)) {
    throw Error(fmt::format("{} {} ended with status {}", option, in_quotes(*line), status),
                "mend it, or end it with `|| true`");
  }
}

}  // namespace perfslice
