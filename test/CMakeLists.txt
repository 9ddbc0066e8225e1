function(forsyde_has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy"
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(FORSYDE_PYTHON python3 VALIDATOR forsyde_has_numpy
  DOC "A Python 3 with NumPy, for the tests")
find_program(FORSYDE_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR}
  DOC "LLVM's test runner")
if(NOT FORSYDE_LIT OR NOT FORSYDE_PYTHON)
  message(STATUS "No check-forsyde target: it needs lit and Python with NumPy")
  return()
endif()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-forsyde
  COMMAND ${FORSYDE_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
  COMMENT "Running the lit tests"
  USES_TERMINAL)
add_dependencies(check-forsyde
  dialect-records forsyde forsyde-llvm-opt forsyde-lsp-server forsyde-opt
  forsyde-translate)
