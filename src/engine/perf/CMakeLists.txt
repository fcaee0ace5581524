perfslice_layer(engine_perf USES perfslice_core perfslice_os perfslice_wire fmt::fmt)
