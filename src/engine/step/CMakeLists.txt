perfslice_layer(engine_step
  USES perfslice_core perfslice_os perfslice_wire ${ZYDIS_LIBRARY})
