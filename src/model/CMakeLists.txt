perfslice_layer(model)

# The runtime compiles the simulator again, with its own flags.
set(model_sources core.cc count_cursor.cc direction_predictor.cc fetch_unit.cc lru_set.cc
  memory_system.cc passage.cc pipeline.cc schedule.cc simulator.cc target_predictors.cc
  timing_memo.cc)
list(TRANSFORM model_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(PERFSLICE_MODEL_SOURCES ${model_sources} PARENT_SCOPE)
