# The relocatable archive. Install.cmake has its components.
set(CPACK_GENERATOR TXZ)
set(CPACK_THREADS 0)
set(CPACK_PACKAGE_FILE_NAME
  forsyde-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
foreach(component Static Licenses Links Loose Resources)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} forsyde ${component} /)
endforeach()
# Under its usual name, this file would add a `package` target that cannot
# depend on the static program.
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/Package.cmake)
include(CPack)

add_custom_target(forsyde-package
  COMMAND ${CMAKE_CPACK_COMMAND} --config ${CPACK_OUTPUT_CONFIG_FILE}
  DEPENDS forsyde-static
  USES_TERMINAL)
