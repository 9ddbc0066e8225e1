# The headers of all models share this text, so it keeps its guard.
set(source ${PROJECT_SOURCE_DIR}/include/forsyde/Runtime/Types.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
file(READ ${source} text)
file(CONFIGURE OUTPUT Types.h.inc CONTENT "R\"C(@text@)C\"\n" @ONLY)
forsyde_quote_runtime(text
  include/forsyde/Runtime/Program.h include/forsyde/Runtime/Library.h)
file(CONFIGURE OUTPUT Library.inc CONTENT "@text@\n" @ONLY)

forsyde_add_library(ForSyDeTargetStub
  Escapes.cpp
  Header.cpp
  Interface.cpp
  Rows.cpp
  Sizes.cpp
  Stub.cpp
  Tables.cpp
  Traffic.cpp
  LINK
  ForSyDeCostModel
  ForSyDePlanTransforms
  ForSyDeSupport)
target_include_directories(ForSyDeTargetStub SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
