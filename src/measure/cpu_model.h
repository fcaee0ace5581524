#pragma once

#include <optional>
#include <string>

#include "core/job.h"
#include "core/layout.h"

namespace perfslice {

// What --cpu-model names: `host`, a preset or a JSON file. Throws Error.
CpuModel choose_cpu_model(const std::string& choice);

// The same if any column is modelled; otherwise nullopt.
std::optional<CpuModel> model_for(const Layout& layout, const std::string& choice);

}  // namespace perfslice
