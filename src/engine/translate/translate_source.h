#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/job.h"
#include "core/source.h"
#include "engine/translate/path_reader.h"
#include "wire/landmarks.h"

namespace perfslice {

// What makes a run one of the two kinds of pass that engine/native joins.
struct PassSetup {
  wire::PassConfig config;
  std::span<const std::byte> plan;  // A wire::NativePlan.
  PathReaders readers;
  std::function<void(const wire::PassState&)> on_end;
};

// `hosted` are the events that the program may open through libperfslice. `locator` is as for
// path_readers().
std::unique_ptr<Source> make_translate_source(const Job& job,
                                              const std::vector<HostedEvent>& hosted,
                                              Locator* locator,
                                              const std::optional<PassSetup>& pass = std::nullopt);

}  // namespace perfslice
