forsyde_add_library(ForSyDePlanToKernels
  Atomics.cpp
  Calls.cpp
  CodeBuilder.cpp
  Constants.cpp
  Groups.cpp
  Guards.cpp
  KernelBuilder.cpp
  LoopBuilder.cpp
  Patches.cpp
  PlanToCPU.cpp
  PlanToGPU.cpp
  Segments.cpp
  SizeArguments.cpp
  ThreadBuilder.cpp
  Tokens.cpp
  Vectors.cpp
  LINK ForSyDePlanTransforms)
