include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# All that is installed.
add_custom_target(product)
add_dependencies(product perfslice libperfslice)

# The command looks for its runtime beside itself, so what is on the PATH is a link.
set(programs ${CMAKE_INSTALL_LIBEXECDIR}/perfslice)
file(RELATIVE_PATH link_text ${CMAKE_INSTALL_FULL_BINDIR}
  ${CMAKE_INSTALL_FULL_LIBEXECDIR}/perfslice/perfslice)
file(CREATE_LINK ${link_text} ${CMAKE_CURRENT_BINARY_DIR}/perfslice SYMBOLIC)
install(TARGETS perfslice DESTINATION ${programs})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/perfslice TYPE BIN)
if(TARGET perfslice-runtime)
  install(TARGETS perfslice-runtime DESTINATION ${programs})
endif()

install(TARGETS libperfslice EXPORT perfslice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
set(cmake_package ${CMAKE_INSTALL_LIBDIR}/cmake/perfslice)
install(EXPORT perfslice NAMESPACE perfslice:: FILE perfsliceConfig.cmake
  DESTINATION ${cmake_package})
write_basic_package_version_file(perfsliceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/perfsliceConfigVersion.cmake DESTINATION ${cmake_package})
perfslice_pc_file(perfslice.pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/perfslice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES perfslice.bash RENAME perfslice
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
install(FILES _perfslice DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES _perfslice DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
# The command or its runtime holds copies of these. Slim container images may have dropped the files.
foreach(package libpfm4 libiberty-dev libjs-dygraphs libzydis-dev libxxhash-dev)
  install(FILES /usr/share/doc/${package}/copyright TYPE DOC RENAME copyright.${package} OPTIONAL)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)

# Making the pages runs the command.
if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${PROJECT_BINARY_DIR}/man)
  add_custom_command(OUTPUT ${pages}/man1/perfslice.1
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/make_manual.py $<TARGET_FILE:perfslice> ${pages}
    DEPENDS perfslice make_manual.py perfslice.1.scd libperfslice.3.scd)
  add_custom_target(manual ALL DEPENDS ${pages}/man1/perfslice.1)
  add_dependencies(product manual)
  install(DIRECTORY ${pages}/ TYPE MAN)
endif()

# For make-tarball.
add_executable(launcher EXCLUDE_FROM_ALL launcher.c)
target_compile_definitions(launcher PRIVATE _GNU_SOURCE)
target_link_options(launcher PRIVATE -static)
set_target_properties(libperfslice PROPERTIES INSTALL_RPATH $ORIGIN/perfslice)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The perfslice maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "perf stat -I, with the interval in any event")
set(CPACK_PACKAGE_DESCRIPTION
  "Cuts a run into rows of counts, by cycles, instructions or any other event.
It uses hardware counters, or without them its own binary translator.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gdb)
include(CPack)
