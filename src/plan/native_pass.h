#pragma once

#include <optional>

#include "core/job.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// What the native pass of --passes reads for this event, if the translate engine leaves it to that.
std::optional<NativeEvent> native_event(const Event& event, const Request& request,
                                        const HostCaps& host);

// If the job has native columns: checks the options against them, and has -r repeat the native pass
// alone, with columns for its spread. Throws Error.
void plan_native_passes(const Request& request, Job& job);

}  // namespace perfslice
