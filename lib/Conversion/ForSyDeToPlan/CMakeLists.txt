forsyde_add_library(ForSyDeToPlan
  Accesses.cpp
  Components.cpp
  ForSyDeToPlan.cpp
  LINK
  ForSyDeIR
  ForSyDePlanTransforms)
