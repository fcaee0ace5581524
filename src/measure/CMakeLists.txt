perfslice_layer(measure USES perfslice_analysis perfslice_engine_perf perfslice_model perfslice_plan
  perfslice_store perfslice_symbols nlohmann_json::nlohmann_json)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_link_libraries(perfslice_measure PUBLIC perfslice_engine_native perfslice_engine_step)
endif()
target_compile_definitions(perfslice_measure PUBLIC PERFSLICE_VERSION="${PROJECT_VERSION}")
perfslice_optimise_lightly(perfslice_measure)
