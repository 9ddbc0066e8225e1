forsyde_add_tool(forsyde-translate forsyde-translate.cpp)
