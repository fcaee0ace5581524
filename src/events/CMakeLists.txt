perfslice_layer(events
  SOURCES catalogue.cc event_list.cc interval.cc modelled.cc quantity.cc
  USES perfslice_core fmt::fmt)
