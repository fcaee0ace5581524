file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(libperfslice SHARED ${sources})
add_library(perfslice::perfslice ALIAS libperfslice)
set_target_properties(libperfslice PROPERTIES
  OUTPUT_NAME perfslice EXPORT_NAME perfslice VERSION 1.0.0 SOVERSION 1
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(libperfslice PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(libperfslice PRIVATE
  PERFSLICE_NO_MACROS PERFSLICE_VERSION="${PROJECT_VERSION}")
# Signal handlers use its thread-local storage, which must therefore never be allocated lazily; and
# they, like its handlers for fork, must outlast a dlclose.
target_compile_options(libperfslice PRIVATE -ftls-model=initial-exec)
target_link_options(libperfslice PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,now,-z,nodelete,--as-needed,--gc-sections)
target_link_libraries(libperfslice PRIVATE
  perfslice_analysis perfslice_plan perfslice_store perfslice_wire)
if(PERFSLICE_SANITIZE)  # A sanitizer must be the first library that a program loads.
  target_link_options(libperfslice INTERFACE -fsanitize=${PERFSLICE_SANITIZE})
endif()

# perfslice_pc_file(OUTPUT FOLDER LIBRARY_FOLDER HEADER_FOLDER) writes a pkg-config file that is to
# lie in FOLDER, and names the others relative to itself.
function(perfslice_pc_file output folder library_folder header_folder)
  file(RELATIVE_PATH pc_to_library ${folder} ${library_folder})
  file(RELATIVE_PATH pc_to_headers ${folder} ${header_folder})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/perfslice.pc.in ${output} @ONLY)
endfunction()

perfslice_pc_file(${PROJECT_BINARY_DIR}/perfslice.pc
  ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include)
