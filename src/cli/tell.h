#pragma once

#include <string>

namespace perfslice {

// One line on stderr. A parser of the rows that go there too skips a comment.
void tell(const std::string& message, bool as_comment = false);

}  // namespace perfslice
