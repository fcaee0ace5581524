perfslice_test(views_tests
  SOURCES conclusions_test.cc figures_test.cc made_up.cc overview_test.cc
          page_controls_test.cc page_test.cc phases_test.cc plot_test.cc
  USES perfslice_analysis perfslice_store)
target_compile_definitions(views_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
perfslice_test_program(views_tests programs/planted.c -O1)
set_target_properties(views_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
