#pragma once

#include <optional>
#include <string>

#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// The engine that the user named, or else the one that an option needs; nothing leaves it to
// choose_engine. Throws Error if the options need different engines.
std::optional<Engine> required_engine(const Request& request);

struct EngineChoice {
  Engine engine;
  std::string reason;  // Why `auto` did not take perf; otherwise empty.
};

// The request's engine, or for `auto` the best that can count all its events. Throws an Error with
// a remedy if that engine, or every one, cannot.
EngineChoice choose_engine(const Request& request, const HostCaps& host);

}  // namespace perfslice
