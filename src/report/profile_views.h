#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/profile/profile_sum.h"
#include "analysis/rows/query.h"
#include "report/output.h"
#include "report/recording.h"

namespace perfslice {

// What `report` is asked for of a profile, beside --by-function.
struct ProfileRequest {
  enum class Export : uint8_t { kNone, kFolded, kCallgrind, kPprof };

  bool by_line = false;
  std::optional<std::string> callers, annotate;  // A function's name, as typed.
  bool disassemble = false;
  Export format = Export::kNone;

  bool any() const { return by_line || callers || annotate || format != Export::kNone; }
};

// The layout in which what is only sampled says so in its name: sampled/cycles/.
Layout layout_of_profile(const Job& job);

// For each stripped file whose unnamed functions have a real share of the profile, what would name
// them.
std::vector<std::string> stripped_file_notices(const ProfileSum& sum);

// Prints the view, or with none the functions. The query's `top` and `by` rank them; `by` may be
// unset.
void report_profile(Recording& recording, Query query, const ProfileRequest& request,
                    const Output& output);

}  // namespace perfslice
