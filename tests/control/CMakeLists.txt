perfslice_test(control_tests
  SOURCES callees_test.cc regions_test.cc signals_test.cc stops_test.cc
  USES perfslice_symbols)

foreach(name landing long_loop return_loop)
  perfslice_test_program(control_tests programs/${name}.S -nostdlib -static)
endforeach()
perfslice_test_program(control_tests programs/functions.cc -O1 -fno-builtin -pthread)
perfslice_test_program(control_tests programs/regions.c -O1 -pthread -Wl,-z,now)
perfslice_test_program(control_tests programs/sleepers.c -O1 -pthread)
