set(LLVM_TABLEGEN_EXE ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen)
set(LLVM_TARGET_DEFINITIONS F2ccOptions.td)
tablegen(LLVM F2ccOptions.inc -gen-opt-parser-defs)
add_public_tablegen_target(ForSyDeF2ccOptions)
add_dependencies(forsyde-headers ForSyDeF2ccOptions)

forsyde_add_library(ForSyDeTools
  F2cc.cpp
  LspServer.cpp
  Opt.cpp
  Translate.cpp
  LINK
  ForSyDeImportGraphML
  ForSyDeImportSystemC
  ForSyDePipelines
  ForSyDeTargetPTX
  ForSyDeTargetSource
  ForSyDeTargetStub)
set_source_files_properties(F2cc.cpp PROPERTIES
  COMPILE_DEFINITIONS FORSYDE_VERSION="${PROJECT_VERSION}")
target_include_directories(ForSyDeTools SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
