forsyde_add_library(ForSyDePlanTransforms
  Divergence.cpp
  Footprint.cpp
  SpecializeParameters.cpp
  TuneKernels.cpp
  LINK ForSyDePlanIR)
