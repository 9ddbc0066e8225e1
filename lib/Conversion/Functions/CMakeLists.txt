forsyde_add_library(ForSyDeFunctions
  DeviceFunctions.cpp
  LowerFunctions.cpp
  PinOperations.cpp
  LINK
  ForSyDeSupport)
