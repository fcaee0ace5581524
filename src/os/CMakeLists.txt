perfslice_layer(os
  SOURCES child.cc clock.cc command.cc descriptor.cc mapping.cc output_file.cc perf_event.cc proc.cc
          signals.cc survivor.cc tracee.cc tracer.cc
  USES perfslice_core fmt::fmt)
