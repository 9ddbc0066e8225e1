forsyde_add_library(ForSyDeTransforms
  FlattenInstances.cpp
  SplitSections.cpp
  WrapFunctions.cpp
  LINK
  ForSyDeIR
  ForSyDeMath)
