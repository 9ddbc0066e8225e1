forsyde_add_library(ForSyDeFunctions
  DeviceFunctions.cpp
  LowerFunctions.cpp
  LINK
  ForSyDeSupport)
