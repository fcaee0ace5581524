#include "cli/tell.h"

#include <unistd.h>

#include "core/text.h"
#include "os/descriptor.h"

namespace perfslice {

void tell(const std::string& message, bool as_comment) {
  write_all(STDERR_FILENO,
            (as_comment ? "# perfslice: " : "perfslice: ") + printable(message) + "\n");
}

}  // namespace perfslice
