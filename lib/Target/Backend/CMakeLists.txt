forsyde_add_library(ForSyDeTargetBackend
  Backend.cpp
  LINK
  ForSyDeLLVMPasses)
