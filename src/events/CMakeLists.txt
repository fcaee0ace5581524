find_library(PFM_LIBRARY pfm REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(events SOURCES ${sources} USES perfslice_core perfslice_os fmt::fmt ${PFM_LIBRARY})
