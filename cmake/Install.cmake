# Each kind of installation takes some of these components:
#
#                      Shared  Static  Licenses  Links  Loose   Resources
#   cmake --install      x                                 x         x
#   the package                  x        x        x       x         x
#   the wheel                    x        x                          x
#
# Shared are the programs that use the shared LLVM, and Links the other names of
# the static one. Loose is what a wheel lacks or has elsewhere: it cannot hold
# links, and has the Python package around everything else.

install(PROGRAMS $<TARGET_FILE:forsyde-static> DESTINATION bin RENAME forsyde
  COMPONENT Static EXCLUDE_FROM_ALL)
foreach(name f2cc forsyde-lsp-server forsyde-opt forsyde-translate)
  set(link ${PROJECT_BINARY_DIR}/tools/forsyde-static/${name})
  file(CREATE_LINK forsyde ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION bin COMPONENT Links EXCLUDE_FROM_ALL)
endforeach()

include(Licenses)

install(TARGETS ForSyDeRuntime DESTINATION lib/forsyde COMPONENT Resources)
install(TARGETS ForSyDeJit
  LIBRARY DESTINATION lib COMPONENT Resources NAMELINK_COMPONENT Loose)
install(FILES include/forsyde/Jit.h DESTINATION include/forsyde
  COMPONENT Resources)
install(FILES include/forsyde/Runtime/Types.h
  DESTINATION include/forsyde/Runtime COMPONENT Resources)
# The subfolders, like these files, serve other languages and sanitizers.
file(GLOB headers ${FORSYDE_CLANG_HEADERS}/*.h)
list(FILTER headers EXCLUDE REGEX "/(__clang_|hlsl|omp|opencl)[^/]*$")
install(FILES ${headers} DESTINATION lib/forsyde/clang/include
  COMPONENT Resources)
install(DIRECTORY blocks DESTINATION lib/forsyde COMPONENT Resources)
install(FILES CHANGELOG.md DESTINATION share/forsyde COMPONENT Resources)
install(DIRECTORY docs examples DESTINATION share/forsyde COMPONENT Resources
  PATTERN __pycache__ EXCLUDE)

include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/ForSyDeConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(FILES cmake/ForSyDeConfig.cmake ${version_file}
  DESTINATION lib/cmake/ForSyDe COMPONENT Resources)

set(python_dir lib/forsyde/python)
install(DIRECTORY python/forsyde DESTINATION ${python_dir} COMPONENT Loose
  PATTERN __pycache__ EXCLUDE)
# The Python package looks for its compiler where the wheel has it.
set(link ${PROJECT_BINARY_DIR}/tools/forsyde-static/python-link)
file(CREATE_LINK ../../../../../bin/forsyde ${link} SYMBOLIC)
install(FILES ${link} DESTINATION ${python_dir}/forsyde/bin
  RENAME forsyde COMPONENT Loose)
