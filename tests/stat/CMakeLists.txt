find_package(nlohmann_json REQUIRED)

perfslice_test(stat_tests
  SOURCES bad_input_test.cc default_timeline_test.cc omissions_test.cc perf_engine_test.cc
          perf_habits_test.cc perf_options_test.cc transparency_test.cc
  USES nlohmann_json::nlohmann_json)
# Static, so that single-stepping need not get through ld.so.
perfslice_test_program(stat_tests programs/subject.c -static -pthread)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(stat_tests PRIVATE step_engine_test.cc)
  perfslice_test_program(stat_tests ../pmu/programs/sanitized.c -fsanitize=address)
  perfslice_test_program(stat_tests programs/stripped_sanitized.c -fsanitize=address -static-libasan -s)
  perfslice_test_program(stat_tests programs/every_event.S -nostdlib -static)
  perfslice_test_program(stat_tests programs/signals_and_children.S -nostdlib -static)
endif()
