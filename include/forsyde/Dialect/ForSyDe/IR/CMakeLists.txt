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
