# The template of the host code, and the runtime's files that it may paste.
forsyde_quote_runtime(text lib/Target/Source/Host.inc)
file(CONFIGURE OUTPUT Template.inc CONTENT "@text@\n" @ONLY)
file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/Runtime/Core/*)
list(FILTER files EXCLUDE REGEX "/Core\\.h$")
set(rows "")
foreach(file IN LISTS files ITEMS include/forsyde/Runtime/Program.h)
  cmake_path(GET file FILENAME name)
  forsyde_quote_runtime(text ${file})
  string(APPEND rows "{\"${name}\", ${text}},\n")
endforeach()
file(CONFIGURE OUTPUT Core.inc CONTENT "@rows@" @ONLY)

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
  TokenCalls.cpp
  LINK
  ForSyDeImportC
  ForSyDePlanToKernels
  ForSyDeTargetStub)
target_include_directories(ForSyDeTargetSource SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
