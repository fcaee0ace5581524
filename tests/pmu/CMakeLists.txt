# script/test-pmu also runs this one in an emulated guest.
perfslice_test(pmu_tests
  SOURCES hardware_test.cc kinds_test.cc periods_test.cc source_test.cc stops_test.cc
          targets_test.cc
  USES perfslice_engine_perf perfslice_plan)
perfslice_test_program(pmu_tests ../stat/programs/subject.c -static -pthread)
perfslice_test_program(pmu_tests programs/countdown.S -nostdlib -static)
perfslice_test_program(pmu_tests programs/signalled.S -nostdlib -static)
perfslice_test_program(pmu_tests programs/miscount.c -D_GNU_SOURCE -fPIC -shared)
if(NOT CMAKE_CROSSCOMPILING)
  perfslice_test_program(pmu_tests programs/sanitized.c -fsanitize=address)
endif()
