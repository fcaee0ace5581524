perfslice_test(recording_tests
  SOURCES command_test.cc perf_data_test.cc query_test.cc runs.cc store_test.cc
  USES perfslice_output perfslice_store)
target_compile_definitions(recording_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
perfslice_test_program(recording_tests programs/phases.c -O1 -g)
# Four files that include GoogleTest compile in little more time than one.
set_target_properties(recording_tests PROPERTIES UNITY_BUILD ON)
