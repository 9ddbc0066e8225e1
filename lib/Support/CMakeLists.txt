forsyde_add_library(ForSyDeSupport
  Backend.cpp
  FoldTables.cpp
  Installation.cpp
  MathFunctions.cpp
  OutlineCalls.cpp)
