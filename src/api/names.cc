#include <perfslice/perfslice.h>

#include "store/header.h"

const char* perfslice_version() { return PERFSLICE_VERSION; }

const char* perfslice_origin_name(uint32_t origin) {
  if (origin > PERFSLICE_MODELLED) return "unknown";
  return perfslice::origin_name(static_cast<perfslice::Origin>(origin));
}
