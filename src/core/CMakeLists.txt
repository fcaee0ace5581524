pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
perfslice_layer(core USES PkgConfig::UTF8PROC)
