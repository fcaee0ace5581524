perfslice_layer(plan USES perfslice_core perfslice_events perfslice_os fmt::fmt)
