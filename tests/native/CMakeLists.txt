perfslice_test(native_tests
  SOURCES alignment_test.cc counters_test.cc passes_test.cc series_test.cc
  USES perfslice_engine_native)
set_target_properties(native_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
perfslice_test_program(native_tests programs/reruns.c -O1 -D_GNU_SOURCE -pthread)
perfslice_test_program(native_tests programs/plugin.c -O1 -fPIC -shared)
