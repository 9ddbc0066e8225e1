foreach(name ending forsyde permissive support tokens)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    Headers/${name}.hpp)
  file(READ Headers/${name}.hpp text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"C(@text@)C\"\n" @ONLY)
endforeach()

forsyde_add_library(ForSyDeImportSystemC
  Actors.cpp
  Arguments.cpp
  Bodies.cpp
  Code.cpp
  Constructors.cpp
  Divisions.cpp
  Ending.cpp
  Evaluate.cpp
  Files.cpp
  Frontend.cpp
  Functions.cpp
  Helpers.cpp
  ImportSystemC.cpp
  Instances.cpp
  Permissive.cpp
  Reader.cpp
  Repairs.cpp
  Report.cpp
  SDF.cpp
  SY.cpp
  Schedule.cpp
  Sites.cpp
  Slices.cpp
  Statements.cpp
  Steps.cpp
  Types.cpp
  Unit.cpp
  Unwritten.cpp
  UserHeaders.cpp
  Values.cpp
  Variables.cpp
  Words.cpp
  Workspace.cpp
  LINK
  ForSyDeDataflow
  ForSyDeAnalysis
  ForSyDeImportGraphML)
target_include_directories(ForSyDeImportSystemC SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})
