pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

find_library(IBERTY_LIBRARY iberty REQUIRED)
perfslice_layer(symbols
  USES perfslice_core fmt::fmt PkgConfig::LIBDW ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY})
