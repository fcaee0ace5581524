perfslice_layer(engine_step
  SOURCES instruction.cc step_source.cc stepped_thread.cc
  USES perfslice_core perfslice_os ${ZYDIS_LIBRARY})
