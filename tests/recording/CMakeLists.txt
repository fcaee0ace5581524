perfslice_test(recording_tests
  SOURCES command_test.cc compare_test.cc diff_test.cc marks_test.cc notes_test.cc
          perf_data_test.cc perf_script_test.cc perf_variants_test.cc query_test.cc
          ranks_test.cc runs.cc store_test.cc symbols_test.cc
  USES perfslice_compare perfslice_measure)
target_compile_definitions(recording_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
perfslice_test_program(recording_tests programs/phases.c -O1 -g)
perfslice_test_program(recording_tests programs/plugin.c -O1 -fPIC -shared)
perfslice_test_program(recording_tests programs/plugin_host.c -pthread)
# Together, files that include GoogleTest compile in little more time than one.
set_target_properties(recording_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
