forsyde_tablegen(ForSyDeBase.td
  ForSyDeDialect.h.inc "-gen-dialect-decls -dialect=forsyde"
  ForSyDeDialect.cpp.inc "-gen-dialect-defs -dialect=forsyde"
  ForSyDeEnums.h.inc -gen-enum-decls
  ForSyDeEnums.cpp.inc -gen-enum-defs
  ForSyDeAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=forsyde"
  ForSyDeAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=forsyde"
  ForSyDeTypes.h.inc "-gen-typedef-decls -typedefs-dialect=forsyde"
  ForSyDeTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=forsyde")
forsyde_tablegen(ForSyDeOps.td
  ForSyDeOps.h.inc -gen-op-decls
  ForSyDeOps.cpp.inc -gen-op-defs)

# The reference in docs/dialect.md is printed from these records.
set(records ${CMAKE_CURRENT_BINARY_DIR}/ForSyDeOps.json)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mlir_includes)
add_custom_command(OUTPUT ${records}
  COMMAND llvm-tblgen --dump-json -I${PROJECT_SOURCE_DIR}/include
    ${mlir_includes} ${CMAKE_CURRENT_SOURCE_DIR}/ForSyDeOps.td -o ${records}
  DEPENDS ForSyDeBase.td ForSyDeOps.td)
add_custom_target(dialect-records ALL DEPENDS ${records})
add_custom_target(dialect-docs
  COMMAND python3 utils/dialect_reference.py --in-place ${records}
    docs/dialect.md
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_dependencies(dialect-docs dialect-records)
