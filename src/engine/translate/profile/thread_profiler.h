#pragma once

#include "core/code.h"
#include "core/job.h"
#include "engine/translate/path_reader.h"

namespace perfslice {

// For --profile: readers that turn each thread's steps into a RowProfile for each of its rows. They
// borrow the `locator`.
PathReaders profilers(const Job& job, Locator& locator);

}  // namespace perfslice
