# The runtime is a program, and never sanitized, so its parts are compiled again for this one.
set(runtime ${PROJECT_SOURCE_DIR}/src/runtime)
perfslice_test(concurrency_tests
  SOURCES channel_test.cc code_cache_test.cc perf_ring_test.cc range_tree_test.cc stand_ins.cc
          ${runtime}/meter/row_writer.cc ${runtime}/support/gates.S ${runtime}/support/system.cc
          ${runtime}/translator/code_cache.cc ${runtime}/translator/code_space.cc
  USES perfslice_engine_perf perfslice_engine_translate)
set_target_properties(concurrency_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
