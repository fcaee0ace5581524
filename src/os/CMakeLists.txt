perfslice_layer(os
  SOURCES child.cc clock.cc command.cc descriptor.cc mapping.cc proc.cc signals.cc
  USES perfslice_core fmt::fmt)
