forsyde_tablegen(PlanBase.td
  PlanDialect.h.inc "-gen-dialect-decls -dialect=plan"
  PlanDialect.cpp.inc "-gen-dialect-defs -dialect=plan"
  PlanAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=plan"
  PlanAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=plan"
  PlanTypes.h.inc "-gen-typedef-decls -typedefs-dialect=plan"
  PlanTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=plan")
forsyde_tablegen(PlanEnums.td
  PlanEnums.h.inc -gen-enum-decls
  PlanEnums.cpp.inc -gen-enum-defs)
forsyde_tablegen(PlanInterfaces.td
  PlanInterfaces.h.inc -gen-op-interface-decls
  PlanInterfaces.cpp.inc -gen-op-interface-defs)
forsyde_tablegen(PlanOps.td
  PlanOps.h.inc -gen-op-decls
  PlanOps.cpp.inc -gen-op-defs)
