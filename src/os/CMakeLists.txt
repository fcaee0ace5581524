find_library(ELF_LIBRARY elf REQUIRED)

find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
perfslice_layer(os SOURCES ${sources} USES perfslice_core fmt::fmt Threads::Threads ${ELF_LIBRARY})
