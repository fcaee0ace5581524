file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(core SOURCES ${sources})
