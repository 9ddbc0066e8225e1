forsyde_add_library(ForSyDeTargetObject
  Object.cpp
  LINK
  ForSyDeLLVMPasses
  ForSyDeMath
  ForSyDePlanIR
  ForSyDeTargetBackend)
