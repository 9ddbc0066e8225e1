add_executable(forsyde-static EXCLUDE_FROM_ALL forsyde-static.cpp)
set_target_properties(forsyde-static PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(forsyde-static ForSyDeJit ForSyDeRuntime)

# By path, since the imported targets of MLIR and Clang bring in the shared
# LLVM, and a program with both copies of it crashes.
file(GLOB archives
  ${LLVM_LIBRARY_DIR}/libMLIR*.a
  ${LLVM_LIBRARY_DIR}/libclang*.a
  ${LLVM_LIBRARY_DIR}/libLLVM*.a)
find_library(FORSYDE_LIB_zstd NAMES libzstd.a zstd)
find_package(ZLIB REQUIRED)

get_property(libraries GLOBAL PROPERTY FORSYDE_LIBRARIES)
target_link_libraries(forsyde-static PRIVATE ${libraries} ${archives}
  ZLIB::ZLIB $<$<BOOL:${FORSYDE_LIB_zstd}>:${FORSYDE_LIB_zstd}>)
# lld takes archives in any order, and folds identical functions.
target_link_options(forsyde-static PRIVATE
  -fuse-ld=lld -static-libstdc++ -static-libgcc
  LINKER:--gc-sections,--icf=all,--as-needed,-s)
