perfslice_layer(plan
  SOURCES host_caps.cc plan.cc
  USES perfslice_core perfslice_events perfslice_os fmt::fmt)
