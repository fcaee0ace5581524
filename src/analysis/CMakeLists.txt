perfslice_layer(analysis SOURCES ratio.cc slicer.cc summary.cc totals.cc USES perfslice_core)
