file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(engine_perf SOURCES ${sources} USES perfslice_core perfslice_os perfslice_wire fmt::fmt)
