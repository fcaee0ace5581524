perfslice_test(profile_tests
  SOURCES changes_test.cc exports_test.cc names_test.cc stacks_test.cc views_test.cc)
target_compile_definitions(profile_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(profile_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
perfslice_test_program(profile_tests programs/stacks.cc -O1 -g -pthread)
