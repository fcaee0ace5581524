perfslice_test(install_tests SOURCES install_test.cc manual_test.cc)
target_compile_definitions(install_tests PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(install_tests product examples launcher)
set_target_properties(install_tests PROPERTIES UNITY_BUILD ON)

add_test(NAME Recipes.EachRunsAndPrintsWhatThePageShows
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/run_recipes.py ${PROJECT_BINARY_DIR})
set_tests_properties(Recipes.EachRunsAndPrintsWhatThePageShows PROPERTIES
  ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache TIMEOUT 300 SKIP_RETURN_CODE 77)
