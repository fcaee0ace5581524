find_package(nlohmann_json REQUIRED)

perfslice_layer(output
  SOURCES axis.cc count_cells.cc fields.cc grid.cc html.cc json_string.cc json_writer.cc page.cc
          perf_json.cc perf_lines.cc perf_separated.cc perf_table.cc perfetto.cc phase_grid.cc
          place_texts.cc plot.cc plotter.cc region_grid.cc renderer.cc row_formats.cc screen.cc
          svg.cc text_buffer.cc trace_lines.cc trace_printer.cc
  USES perfslice_core perfslice_analysis fmt::fmt)
target_link_libraries(perfslice_output PRIVATE nlohmann_json::nlohmann_json)

# The page is one file, so its parts and dygraphs are put together here, and compiled in.
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
function(read_page_part variable)
  set(whole "")
  foreach(file ${ARGN})
    file(READ ${file} part)
    string(APPEND whole "${part}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${whole}" PARENT_SCOPE)
endfunction()
read_page_part(dygraphs ${DYGRAPHS_SCRIPT})
read_page_part(page page/page.html)
read_page_part(style page/page.css)
read_page_part(scripts page/text.js page/run.js page/charts.js page/bands.js page/panel.js
  page/view.js page/main.js)
# A browser's tools would ask for that file.
string(REPLACE "//# sourceMappingURL=dygraph.min.js.map" "" dygraphs "${dygraphs}")
string(CONFIGURE "${page}" page @ONLY)
configure_file(page_template.cc.in page_template.cc @ONLY)
target_sources(perfslice_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_template.cc)
