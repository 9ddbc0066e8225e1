# The parts of the host code, in order and without their first comments.
set(text "")
foreach(name IN ITEMS Buffers.inc Thread.inc Statics.inc Calls.inc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
  file(READ ${name} part)
  string(FIND "${part}" "\n\n" start)
  math(EXPR start "${start} + 1")
  string(SUBSTRING "${part}" ${start} -1 part)
  string(APPEND text "${part}")
endforeach()
file(CONFIGURE OUTPUT HostText.inc CONTENT "R\"C(@text@)C\"\n" @ONLY)

forsyde_add_library(ForSyDeTargetSource
  Adapters.cpp
  Bools.cpp
  Expression.cpp
  FunctionPrinter.cpp
  Host.cpp
  Kernels.cpp
  Math.cpp
  Memory.cpp
  Source.cpp
  Spaces.cpp
  LINK
  ForSyDeImportC
  ForSyDePlanToKernels
  ForSyDeTargetStub)
target_include_directories(ForSyDeTargetSource SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
