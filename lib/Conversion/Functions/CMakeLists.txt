forsyde_add_library(ForSyDeFunctions
  CallMathLibrary.cpp
  DeviceFunctions.cpp
  LowerFunctions.cpp
  PinOperations.cpp
  LINK
  ForSyDeMath)
