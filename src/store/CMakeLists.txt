pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

perfslice_layer(store
  USES perfslice_core fmt::fmt PkgConfig::ZSTD PkgConfig::XXHASH)
