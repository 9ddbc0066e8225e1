forsyde_add_tool(forsyde forsyde.cpp)
add_dependencies(forsyde ForSyDeRuntime)
