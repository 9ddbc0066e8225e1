# What find_package(ForSyDe) reads; docs/installing.md describes it. It lies in
# lib/cmake/ForSyDe of an installation, which may have been moved.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(ForSyDe_FOUND FALSE)
  set(ForSyDe_NOT_FOUND_MESSAGE "ForSyDe needs CMake 3.21 or later")
  return()
endif()
cmake_policy(VERSION 3.21...3.25)

function(_forsyde_import_targets)
  # Through a link such as /lib, the parent folders are not the installation's.
  file(REAL_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" here)
  get_filename_component(prefix "${here}/../../.." ABSOLUTE)

  add_executable(ForSyDe::forsyde IMPORTED)
  set_target_properties(ForSyDe::forsyde PROPERTIES
    IMPORTED_LOCATION "${prefix}/bin/forsyde")

  add_library(ForSyDe::Jit SHARED IMPORTED)
  set_target_properties(ForSyDe::Jit PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libforsyde_jit.so.0"
    IMPORTED_SONAME libforsyde_jit.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include")
endfunction()

if(NOT TARGET ForSyDe::forsyde)
  _forsyde_import_targets()
endif()

# forsyde_add_model(<name> <model> [STATIC | SHARED] [OPTIONS <option>...])
function(forsyde_add_model name model)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" OPTIONS)
  if(NOT "${ARG_UNPARSED_ARGUMENTS}" MATCHES "^(STATIC|SHARED)?$")
    list(JOIN ARG_UNPARSED_ARGUMENTS " " given)
    message(FATAL_ERROR "forsyde_add_model: expected STATIC, SHARED or OPTIONS "
      "after the model, but found: ${given}")
  endif()
  get_filename_component(model "${model}" ABSOLUTE)
  string(MAKE_C_IDENTIFIER "${name}" api)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.forsyde")
  set(stem "${folder}/${api}")

  add_custom_command(OUTPUT "${stem}.o" "${stem}.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND ForSyDe::forsyde compile "${model}" --emit=object "--name=${api}"
      -o "${stem}.o" "--depfile=${stem}.d" ${ARG_OPTIONS}
    DEPENDS "${model}" "$<TARGET_FILE:ForSyDe::forsyde>"
    DEPFILE "${stem}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} ${ARG_UNPARSED_ARGUMENTS} "${stem}.o" "${stem}.h")
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${name} PRIVATE -lm -ldl -pthread)
  # No source file tells CMake which of the project's linkers to take.
  set(language CXX)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  endif()
  set_target_properties(${name} PROPERTIES
    LINKER_LANGUAGE ${language}
    PUBLIC_HEADER "${stem}.h")
endfunction()
