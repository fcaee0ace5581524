# The runtime compiles the simulator again, with its own flags.
set(model_sources branch_unit.cc core.cc direction_predictor.cc target_predictors.cc memory_system.cc schedule.cc segment.cc simulator.cc tally.cc)
perfslice_layer(model SOURCES ${model_sources} presets.cc)

list(TRANSFORM model_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(PERFSLICE_MODEL_SOURCES ${model_sources} PARENT_SCOPE)
