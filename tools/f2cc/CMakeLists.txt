forsyde_add_tool(f2cc f2cc.cpp)
