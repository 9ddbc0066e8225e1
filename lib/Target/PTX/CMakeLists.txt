forsyde_add_library(ForSyDeTargetPTX
  ApproximateMath.cpp
  PTX.cpp
  SpeculateLoops.cpp
  UnrollArrays.cpp
  LINK
  ForSyDeMath
  ForSyDeSupport)
