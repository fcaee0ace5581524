perfslice_layer(analysis
  SOURCES distribution.cc function_totals.cc labeller.cc labels.cc metric.cc query.cc ratio.cc
          rebinner.cc region_totals.cc row_statistics.cc kmeans.cc row_vectors.cc simpoints.cc row_widths.cc
          slicer.cc summary.cc tally.cc timeline.cc top_rows.cc totals.cc view.cc
  USES perfslice_core fmt::fmt)
