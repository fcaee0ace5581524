perfslice_layer(engine_translate
  SOURCES channel_reader.cc configuration.cc mapping_reader.cc shared_session.cc translate_source.cc
  USES perfslice_core perfslice_os perfslice_wire)
add_dependencies(perfslice_engine_translate perfslice-runtime)
