#pragma once

#include <memory>
#include <vector>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// Throws Error if the command cannot be run twice alike, or this kernel cannot host a native pass.
void check_native_pass();

// Runs the command under the translator, and then Job::native_passes times natively. The sink gets
// one run, with the columns of both; see docs/native-pass.md.
std::unique_ptr<Source> make_native_source(const Job& job, const std::vector<HostedEvent>& hosted);

}  // namespace perfslice
