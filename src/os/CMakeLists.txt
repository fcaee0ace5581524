find_library(ELF_LIBRARY elf REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(os SOURCES ${sources} USES perfslice_core fmt::fmt ${ELF_LIBRARY})
