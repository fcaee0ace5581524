find_package(CLI11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(perfslice ${sources})
set_target_properties(perfslice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(perfslice PRIVATE
  perfslice_compare perfslice_measure perfslice_report CLI11::CLI11)
perfslice_optimise_lightly(perfslice)

# Relocating libpfm's tables and binding libstdc++ would take a third of a short run.
find_library(PFM_ARCHIVE libpfm.a REQUIRED)
target_link_options(perfslice PRIVATE -no-pie LINKER:--undefined=pfm_initialize ${PFM_ARCHIVE})
if(NOT PERFSLICE_SANITIZE)  # A sanitizer loads the shared ones.
  target_link_options(perfslice PRIVATE -static-libstdc++ -static-libgcc)
endif()
