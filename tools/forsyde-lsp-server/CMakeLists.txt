forsyde_add_tool(forsyde-lsp-server forsyde-lsp-server.cpp)
