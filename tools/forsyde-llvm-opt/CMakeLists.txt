# Only tests and maintainers need this program, so it is not installed.
add_executable(forsyde-llvm-opt forsyde-llvm-opt.cpp)
# The archive goes by its path, since its target brings in a second LLVM.
target_link_libraries(forsyde-llvm-opt PRIVATE ForSyDeLLVMPasses
  $<TARGET_FILE:LLVMOptDriver> MLIR LLVM)
# Debian's Clang holds a copy of opt's options, so it must stay out. Only the
# linking of the math library refers to it, and no pass does that.
target_link_options(forsyde-llvm-opt PRIVATE LINKER:--gc-sections)
