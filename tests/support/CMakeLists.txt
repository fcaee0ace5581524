add_library(perfslice_test_support STATIC csv.cc machine.cc process.cc temp_dir.cc)
target_include_directories(perfslice_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(perfslice_test_support PRIVATE PERFSLICE_PATH="$<TARGET_FILE:perfslice>")
target_link_libraries(perfslice_test_support PUBLIC perfslice_os)

# perfslice_test(NAME SOURCES file... [USES target...]) defines a GoogleTest program for ctest. It
# finds the programs of perfslice_test_program in the folder that the macro TEST_PROGRAMS names.
function(perfslice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES")
  add_executable(${name} ${test_SOURCES})
  # Optimising GoogleTest's macros doubles the build time and gains nothing.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE TEST_PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/programs")
  target_link_libraries(${name} PRIVATE ${test_USES} perfslice_test_support GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300
    ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# perfslice_test_program(TEST SOURCE [FLAG...]) builds a program for TEST to measure, named after
# its source file. The flags go to the compiler and the linker.
function(perfslice_test_program test source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${test}_${name} ${source})
  set_target_properties(${test}_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
  target_compile_options(${test}_${name} PRIVATE ${ARGN})
  target_link_options(${test}_${name} PRIVATE ${ARGN})
  add_dependencies(${test} ${test}_${name})
endfunction()
