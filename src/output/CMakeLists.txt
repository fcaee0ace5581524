find_package(nlohmann_json REQUIRED)

perfslice_layer(output
  SOURCES fields.cc grid.cc json_string.cc perf_json.cc perf_lines.cc perf_separated.cc perf_table.cc
          place_texts.cc region_grid.cc renderer.cc row_formats.cc text_buffer.cc
          trace_lines.cc trace_printer.cc
  USES perfslice_core perfslice_analysis fmt::fmt)
target_link_libraries(perfslice_output PRIVATE nlohmann_json::nlohmann_json)
