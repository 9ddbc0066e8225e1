# For users' programs. It runs the compiler as a process, so it has no LLVM.
add_library(ForSyDeJit SHARED Job.c Jit.c)
target_compile_definitions(ForSyDeJit PRIVATE _GNU_SOURCE)
set_target_properties(ForSyDeJit PROPERTIES
  OUTPUT_NAME forsyde_jit
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  C_VISIBILITY_PRESET hidden
  # Also in a sanitized build, it must load into a plain program.
  LINK_OPTIONS ""
  LINK_LIBRARIES "${CMAKE_DL_LIBS}")
