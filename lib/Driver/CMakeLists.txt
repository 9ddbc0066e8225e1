set(LLVM_TABLEGEN_EXE ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen)
set(LLVM_TARGET_DEFINITIONS Options.td)
tablegen(LLVM Options.inc -gen-opt-parser-defs)
add_public_tablegen_target(ForSyDeDriverOptions)
add_dependencies(forsyde-headers ForSyDeDriverOptions)

forsyde_add_library(ForSyDeDriver
  Cache.cpp
  Check.cpp
  Compile.cpp
  DataShapes.cpp
  Driver.cpp
  Explain.cpp
  Instance.cpp
  Intake.cpp
  Isolation.cpp
  Library.cpp
  Model.cpp
  Mpi.cpp
  Run.cpp
  Scaling.cpp
  Streams.cpp
  Tracer.cpp
  LINK
  ForSyDeData
  ForSyDeExplain
  ForSyDeImportGraphML
  ForSyDeImportSystemC
  ForSyDePipelines
  ForSyDeProcessors
  ForSyDeReference
  ForSyDeSupport
  ForSyDeTargetObject
  ForSyDeTargetPTX
  ForSyDeTargetSource
  ForSyDeTargetStub
  ${CMAKE_DL_LIBS})
set_source_files_properties(Driver.cpp Library.cpp PROPERTIES
  COMPILE_DEFINITIONS FORSYDE_VERSION="${PROJECT_VERSION}")
target_include_directories(ForSyDeDriver SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
