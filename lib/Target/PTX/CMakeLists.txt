forsyde_add_library(ForSyDeTargetPTX
  PTX.cpp
  SpeculateLoops.cpp
  UnrollArrays.cpp
  LINK
  ForSyDeSupport)
