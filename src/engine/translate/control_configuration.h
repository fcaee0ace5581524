// A job's stops, callees and hosted events, in the runtime's terms.
#pragma once

#include <string>
#include <vector>

#include "core/hosted_event.h"
#include "core/job.h"
#include "wire/session.h"

namespace perfslice {

// Throws Error if there are too many callees or sites.
wire::ControlConfig configure_control(const Job& job);

void offer_events(const std::vector<HostedEvent>& events, wire::Session& session);

// What the user should know of how the alarm and the region turned out.
void add_control_notices(const Job& job, const wire::ControlState& state,
                         std::vector<std::string>& notices);

}  // namespace perfslice
