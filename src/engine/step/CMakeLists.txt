perfslice_layer(engine_step
  SOURCES instruction.cc library_host.cc stepped_alarms.cc step_source.cc stepped_thread.cc
          stepped_trace.cc
  USES perfslice_core perfslice_os perfslice_wire ${ZYDIS_LIBRARY})
