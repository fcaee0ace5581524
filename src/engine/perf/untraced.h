#pragma once

#include "engine/perf/observer.h"

// The two ways of observe_untraced.
namespace perfslice {

// Groups that sample are inherited, one for each CPU, and a sample holds its thread's own counts.
// That takes Linux 6.12; before, the kernel refuses it with EINVAL.
std::unique_ptr<Observer> observe_inherited_samples(Run& run, const Thread& first, Start start,
                                                    const std::string& reason);

// Each thread gets groups of its own as soon as the kernel has reported its birth.
std::unique_ptr<Observer> observe_reported_births(Run& run, const std::vector<Thread>& threads,
                                                  Start start, const std::string& reason);

}  // namespace perfslice
