foreach(name ending forsyde support)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    Headers/${name}.hpp)
  file(READ Headers/${name}.hpp text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"C(@text@)C\"\n" @ONLY)
endforeach()

forsyde_add_library(ForSyDeImportSystemC
  Actors.cpp
  Bodies.cpp
  Code.cpp
  Constructors.cpp
  Divisions.cpp
  Ending.cpp
  Frontend.cpp
  Functions.cpp
  ImportSystemC.cpp
  Instances.cpp
  Reader.cpp
  SY.cpp
  Schedule.cpp
  SDF.cpp
  Steps.cpp
  Types.cpp
  Unwritten.cpp
  UserHeaders.cpp
  Values.cpp
  Variables.cpp
  Workspace.cpp
  LINK
  ForSyDeDataflow
  ForSyDeAnalysis
  ForSyDeImportGraphML)
target_include_directories(ForSyDeImportSystemC SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
