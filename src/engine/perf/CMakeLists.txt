perfslice_layer(engine_perf
  SOURCES counter_group.cc inherited_source.cc perf_source.cc readings.cc ring.cc
          thread_counters.cc traced_source.cc
  USES perfslice_core perfslice_os fmt::fmt)
