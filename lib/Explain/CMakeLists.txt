forsyde_add_library(ForSyDeExplain
  Drawing.cpp
  Explain.cpp
  Report.cpp
  LINK
  ForSyDePipelines
  ForSyDeTargetStub)
