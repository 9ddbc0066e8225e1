forsyde_add_tool(forsyde-opt forsyde-opt.cpp)
