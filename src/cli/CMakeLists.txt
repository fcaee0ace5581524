find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(perfslice ${sources})
set_target_properties(perfslice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS PERFSLICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(perfslice PRIVATE
  perfslice_analysis perfslice_engine_perf perfslice_os perfslice_output perfslice_plan CLI11::CLI11)
target_link_libraries(perfslice PRIVATE perfslice_model)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_link_libraries(perfslice PRIVATE perfslice_engine_step perfslice_engine_translate)
endif()
