file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(plan SOURCES ${sources} USES perfslice_core perfslice_events perfslice_os fmt::fmt)
