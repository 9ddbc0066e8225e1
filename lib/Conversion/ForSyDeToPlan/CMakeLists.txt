forsyde_add_library(ForSyDeToPlan
  Accesses.cpp
  Components.cpp
  DynamicSizes.cpp
  ForSyDeToPlan.cpp
  LINK
  ForSyDeIR
  ForSyDePlanTransforms)
