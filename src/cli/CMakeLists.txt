find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(perfslice ${sources})
set_target_properties(perfslice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(host_facts.cc main.cc PROPERTIES
  COMPILE_DEFINITIONS PERFSLICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(perfslice PRIVATE
  perfslice_analysis perfslice_engine_perf perfslice_model perfslice_os perfslice_output
  perfslice_plan perfslice_store perfslice_symbols CLI11::CLI11)
# Relocating libpfm's tables and binding libstdc++ would take a third of a short run.
find_library(PFM_ARCHIVE libpfm.a REQUIRED)
target_link_options(perfslice PRIVATE -no-pie LINKER:--undefined=pfm_initialize ${PFM_ARCHIVE})
if(NOT PERFSLICE_SANITIZE)  # A sanitizer loads the shared ones.
  target_link_options(perfslice PRIVATE -static-libstdc++ -static-libgcc)
endif()
# No row passes through this folder, so optimising it further only slows the build. GCC 12 takes
# the strings in a std::variant for uninitialised.
target_compile_options(perfslice PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_link_libraries(perfslice PRIVATE perfslice_engine_step perfslice_engine_translate)
  find_file(X86_CALLS_HEADER asm/unistd_64.h REQUIRED)
  file(STRINGS ${X86_CALLS_HEADER} calls REGEX "^#define __NR_")
  list(TRANSFORM calls REPLACE "#define __NR_(.+) ([0-9]+)" "{\\2, \"\\1\"},\n")
  list(JOIN calls "" calls)
endif()
file(GENERATE OUTPUT generated/x86_calls.inc CONTENT "${calls}")
target_include_directories(perfslice PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
