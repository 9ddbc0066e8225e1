forsyde_add_library(ForSyDeSupport
  Installation.cpp
  Pipeline.cpp)
