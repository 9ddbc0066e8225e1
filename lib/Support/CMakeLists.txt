forsyde_add_library(ForSyDeSupport
  Installation.cpp
  JIT.cpp
  Pipeline.cpp)
