perfslice_layer(core SOURCES batch.cc error.cc outlived.cc schedule.cc text.cc)
