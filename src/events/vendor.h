#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/event.h"

// The CPU maker's names for its events, from libpfm4 or else from perf.
namespace perfslice {

// NAME, NAME.MASK or NAME:MASK:c=2, perhaps after MODEL::. Returns nullopt if there is no such
// NAME; throws Error if the rest is wrong. The canonical name is libpfm4's, with the model.
std::optional<Event> find_vendor_event(const std::string& name, const Machine& machine);

struct VendorName {
  std::string name;
  std::string description;
};

// Whether libpfm4 has the names of this machine's CPU, and not just the few that all share.
bool library_knows_cpu(const Machine& machine);

std::vector<VendorName> vendor_names(const Machine& machine);

}  // namespace perfslice
