forsyde_add_library(ForSyDeSupport
  Backend.cpp
  FoldTables.cpp
  HeapLocals.cpp
  Installation.cpp
  OutlineCalls.cpp
  Pipeline.cpp)
