forsyde_add_library(ForSyDePlanToKernels
  CodeBuilder.cpp
  Constants.cpp
  KernelBuilder.cpp
  Lines.cpp
  PlanToCPU.cpp
  PlanToGPU.cpp
  TeamBuilder.cpp
  ThreadBuilder.cpp
  WarpBuilder.cpp
  LINK ForSyDePlanTransforms)
