add_subdirectory(C)
add_subdirectory(GraphML)
add_subdirectory(SystemC)
