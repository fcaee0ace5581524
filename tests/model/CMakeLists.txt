perfslice_test(model_tests
  SOURCES branch_test.cc core_test.cc fetch_unit_test.cc lru_set_test.cc memory_test.cc
  USES perfslice_model)
