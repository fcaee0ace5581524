file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(engine_translate SOURCES ${sources} USES perfslice_core perfslice_os perfslice_wire)
add_dependencies(perfslice_engine_translate perfslice-runtime)
