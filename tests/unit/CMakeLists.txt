find_package(rapidcheck REQUIRED)

perfslice_test(unit_tests
  SOURCES events_test.cc newer_cpus_test.cc output_test.cc perf_records_test.cc plan_test.cc slicer_test.cc
  USES perfslice_analysis perfslice_engine_perf perfslice_output perfslice_plan rapidcheck)
