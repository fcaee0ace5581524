# script/fuzz links these with libFuzzer. Any other build only compiles them, so that they keep up.
option(PERFSLICE_FUZZ "Link the fuzz targets; needs clang" OFF)

add_library(perfslice_fuzz_support OBJECT read_all.cc)
target_link_libraries(perfslice_fuzz_support PUBLIC
  perfslice_events perfslice_output perfslice_store)
target_include_directories(perfslice_fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(perfslice_fuzz_support PUBLIC $<$<NOT:$<BOOL:${PERFSLICE_FUZZ}>>:-O0>)

foreach(name events intervals metrics perf_data recordings)
  if(PERFSLICE_FUZZ)
    add_executable(fuzz_${name} ${name}.cc)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cc)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE perfslice_fuzz_support)
endforeach()
