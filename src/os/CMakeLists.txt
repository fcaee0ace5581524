file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(os SOURCES ${sources} USES perfslice_core fmt::fmt)
