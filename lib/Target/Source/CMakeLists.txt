set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Host.inc)
file(READ Host.inc text)
file(CONFIGURE OUTPUT HostText.inc CONTENT "R\"C(@text@)C\"\n" @ONLY)

forsyde_add_library(ForSyDeTargetSource
  Adapters.cpp
  Expression.cpp
  FunctionPrinter.cpp
  Host.cpp
  Kernels.cpp
  Memory.cpp
  Source.cpp
  LINK
  ForSyDeImportC
  ForSyDePlanToKernels
  ForSyDeTargetStub)
target_include_directories(ForSyDeTargetSource SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
