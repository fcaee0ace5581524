find_library(PFM_LIBRARY pfm REQUIRED)

perfslice_layer(events USES perfslice_core perfslice_os fmt::fmt nlohmann_json::nlohmann_json
  ${PFM_LIBRARY})
