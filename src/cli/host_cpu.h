#pragma once

#include "model/presets.h"

namespace perfslice {

// The preset that is nearest to this machine's CPU, with the sizes of its own caches.
model::Preset host_cpu();

}  // namespace perfslice
