forsyde_add_library(ForSyDeTargetPTX
  PTX.cpp
  LINK
  ForSyDeLLVMPasses
  ForSyDeMath
  ForSyDeTargetBackend)
