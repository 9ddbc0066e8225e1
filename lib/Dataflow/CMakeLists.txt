forsyde_add_library(ForSyDeDataflow
  Balance.cpp
  Clusters.cpp)
