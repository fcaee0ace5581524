perfslice_test(differential_test
  SOURCES differential_test.cc random_program.cc
  USES perfslice_engine_translate)
