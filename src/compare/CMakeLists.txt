perfslice_layer(compare USES perfslice_report)
