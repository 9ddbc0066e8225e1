forsyde_add_library(ForSyDePlanIR
  PlanOps.cpp
  LINK
  ForSyDeIR)
