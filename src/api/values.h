#pragma once

#include <perfslice/perfslice.h>

#include "core/column.h"
#include "core/snapshot.h"

namespace perfslice::api {

// The C header repeats these numbers, and can never change them.
static_assert(PERFSLICE_MEASURED == static_cast<int>(Origin::kMeasured) &&
              PERFSLICE_COUNTED == static_cast<int>(Origin::kCounted) &&
              PERFSLICE_PERTURBED == static_cast<int>(Origin::kPerturbed) &&
              PERFSLICE_MODELLED == static_cast<int>(Origin::kModelled));
static_assert(PERFSLICE_PARTIAL == kNotePartial && PERFSLICE_LATE == kNoteLate &&
              PERFSLICE_LOST == kNoteLost && PERFSLICE_THROTTLED == kNoteThrottled &&
              PERFSLICE_ESTIMATED == kNoteEstimated);

// The value borrows the column's name.
inline perfslice_value value_of(const Column& column, uint64_t count, uint32_t notes) {
  return {count, column.name.c_str(), static_cast<uint32_t>(column.origin), notes};
}

}  // namespace perfslice::api
