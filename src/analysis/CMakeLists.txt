perfslice_layer(analysis
  USES perfslice_core fmt::fmt)
