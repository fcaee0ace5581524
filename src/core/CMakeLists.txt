perfslice_layer(core SOURCES batch.cc error.cc schedule.cc text.cc)
