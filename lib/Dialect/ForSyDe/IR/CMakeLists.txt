forsyde_add_library(ForSyDeIR
  Canonicalize.cpp
  ForSyDeDialect.cpp
  ForSyDeOps.cpp
  ForSyDeVerifiers.cpp
  FuseLanes.cpp)
