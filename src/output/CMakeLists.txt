pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
find_package(ZLIB REQUIRED)
perfslice_layer(output USES ZLIB::ZLIB perfslice_analysis nlohmann_json::nlohmann_json PkgConfig::SECCOMP
  ${ZYDIS_LIBRARY})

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
read_page_part(page page/web/page.html)
read_page_part(style page/web/page.css)
read_page_part(scripts page/web/text.js page/web/run.js page/web/charts.js page/web/bands.js page/web/panel.js
  page/web/flame.js  page/web/view.js page/web/main.js)
# A browser's tools would ask for that file.
string(REPLACE "//# sourceMappingURL=dygraph.min.js.map" "" dygraphs "${dygraphs}")
string(CONFIGURE "${page}" page @ONLY)
configure_file(page/template.cc.in page_template.cc @ONLY)
target_sources(perfslice_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_template.cc)
