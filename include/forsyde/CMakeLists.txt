add_subdirectory(Analysis)
add_subdirectory(Dialect/ForSyDe/IR)
add_subdirectory(Dialect/ForSyDe/Transforms)
add_subdirectory(Dialect/Plan/IR)
add_subdirectory(Dialect/Plan/Transforms)
add_subdirectory(Conversion/ForSyDeToPlan)
add_subdirectory(Conversion/Functions)
add_subdirectory(Conversion/PlanToKernels)

# The references in docs/ are printed from the records of all dialects and
# passes. A file that includes them all lets one run of TableGen dump them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.td)
set(roots ${sources})
list(FILTER roots INCLUDE REGEX "/(ForSyDeOps|PlanOps|Passes)\\.td$")
list(TRANSFORM roots REPLACE ".+" "include \"\\0\"\n")
string(JOIN "" includes ${roots})
file(CONFIGURE OUTPUT Records.td CONTENT "${includes}" @ONLY)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mlir_includes)
add_custom_command(OUTPUT Records.json
  COMMAND llvm-tblgen --dump-json -I${PROJECT_SOURCE_DIR}/include
    ${mlir_includes} Records.td -o Records.json
  DEPENDS ${sources} ${CMAKE_CURRENT_BINARY_DIR}/Records.td)
add_custom_target(dialect-records ALL DEPENDS Records.json)

add_custom_target(update-docs
  COMMAND python3 utils/dialect_reference.py --in-place
    --records=${CMAKE_CURRENT_BINARY_DIR}/Records.json
    docs/dialect.md docs/plan.md docs/passes.md
  COMMAND ${CMAKE_COMMAND} -E env
    --modify PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    python3 utils/walkthrough.py --in-place docs/walkthrough.md
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_dependencies(update-docs dialect-records forsyde forsyde-opt)
