# Generated files carry the runtime's headers as text, and so need no others.
foreach(header Types Program)
  set(source ${PROJECT_SOURCE_DIR}/include/forsyde/Runtime/${header}.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${header}.h.inc CONTENT "R\"C(@text@)C\"\n" @ONLY)
endforeach()

forsyde_add_library(ForSyDeTargetStub
  Escapes.cpp
  Header.cpp
  Interface.cpp
  Rows.cpp
  Stub.cpp
  Tables.cpp
  Traffic.cpp
  LINK
  ForSyDeCostModel
  ForSyDePlanTransforms
  ForSyDeSupport)
target_include_directories(ForSyDeTargetStub SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
