forsyde_add_library(ForSyDeIR
  Canonicalize.cpp
  Extent.cpp
  ForSyDeDialect.cpp
  ForSyDeOps.cpp
  ForSyDeVerifiers.cpp
  FuseLanes.cpp
  SizeSymbols.cpp)
