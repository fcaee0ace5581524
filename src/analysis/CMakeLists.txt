perfslice_layer(analysis
  SOURCES behaviour.cc bins.cc code_shares.cc column_notes.cc curves.cc distribution.cc ending.cc
          function_totals.cc kmeans.cc labeller.cc labels.cc metric.cc overview.cc phases.cc
          profile.cc query.cc rates.cc ratio.cc rebinner.cc region_totals.cc
          row_log.cc row_statistics.cc row_vectors.cc row_widths.cc
          simpoints.cc slicer.cc spans.cc summary.cc tally.cc timeline.cc top_rows.cc totals.cc
          view.cc
  USES perfslice_core fmt::fmt)
