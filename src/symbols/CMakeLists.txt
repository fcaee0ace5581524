find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

perfslice_layer(symbols SOURCES binary.cc function_names.cc identities.cc perf_map.cc symbolizer.cc
  USES perfslice_core fmt::fmt PkgConfig::LIBDW)
