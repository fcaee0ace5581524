// A job's stops, callees and hosted events, in the runtime's terms.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/column.h"
#include "core/job.h"
#include "wire/control.h"
#include "wire/session.h"

namespace perfslice {

// Throws Error if there are too many callees or sites.
wire::ControlConfig configure_control(const Job& job);

void offer_events(const std::vector<HostedEvent>& events, wire::Session& session);

// What the user should know of how the alarm and the region turned out.
void add_control_notices(const Job& job, const wire::ControlState& state,
                         std::vector<std::string>& notices);

// Lets the waiting threads of our child `pid` leave the runtime, and stops them before they execute
// anything else. Returns 0, or the errno of ptrace, and then they run on.
int stop_on_leaving(pid_t pid, wire::ControlState& state);

}  // namespace perfslice
