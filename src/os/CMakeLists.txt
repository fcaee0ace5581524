find_library(ELF_LIBRARY elf REQUIRED)

find_package(Threads REQUIRED)

perfslice_layer(os USES perfslice_core fmt::fmt Threads::Threads ${ELF_LIBRARY})
