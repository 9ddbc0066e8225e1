# Everything that TableGen writes; each library waits for it.
add_custom_target(forsyde-headers)

# forsyde_tablegen(<file.td> <output> <flags> [<output> <flags>]...)
# The flags of one output are a single string.
function(forsyde_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    mlir_tablegen(${output} ${flags})
  endwhile()
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/include
    ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_public_tablegen_target(${name})
  add_dependencies(forsyde-headers ${name})
endfunction()

# The first library builds the header, and the others reuse it.
function(forsyde_use_precompiled_header name)
  # A compiler cache cannot keep objects that were built with one.
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    return()
  endif()
  get_property(libraries GLOBAL PROPERTY FORSYDE_LIBRARIES)
  if(libraries)
    list(GET libraries 0 first)
    target_precompile_headers(${name} REUSE_FROM ${first})
  else()
    target_precompile_headers(${name} PRIVATE
      ${PROJECT_SOURCE_DIR}/cmake/PrecompiledHeader.h)
  endif()
endfunction()

# forsyde_add_library(<name> <source>... [LINK <library>...])
# LLVM is left to the programs, which link it either shared or statically.
function(forsyde_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  add_dependencies(${name} forsyde-headers)
  target_compile_options(${name} PRIVATE -fno-exceptions)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  forsyde_use_precompiled_header(${name})
  set_property(GLOBAL APPEND PROPERTY FORSYDE_LIBRARIES ${name})
endfunction()

# forsyde_add_tool(<name> <source>...)
function(forsyde_add_tool name)
  get_property(libraries GLOBAL PROPERTY FORSYDE_LIBRARIES)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${libraries} MLIR clang-cpp LLVM)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} DESTINATION bin COMPONENT Shared)
endfunction()
