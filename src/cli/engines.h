#pragma once

#include <memory>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

std::unique_ptr<Source> make_source(Engine engine, const Job& job);

}  // namespace perfslice
