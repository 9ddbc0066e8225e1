//===- Sizes.cpp - The C that follows a change of the dynamic sizes -------===//

#include "Tables.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
using llvm::formatv;

std::string TablePrinter::spell(Extent extent, StringRef sizes) const {
  return extent.str([&](Extent::Atom size) {
    return formatv("{0}[{1}]", sizes,
                   llvm::find(interface.sizes, Extent(size)) -
                       interface.sizes.begin())
        .str();
  });
}

/// Scratch needs no room at the sizes at which none of its kernels runs.
Extent TablePrinter::getTokenBytes(plan::BufferOp buffer) const {
  Extent bytes = buffer.getType().getTokenBytes();
  if (bytes.isConstant() || buffer.getKind() != plan::BufferKind::Scratch)
    return bytes;
  llvm::SetVector<Extent> conditions;
  for (const ProgramRows &program : programs)
    for (KernelRow row : llvm::make_second_range(program.kernels))
      if (llvm::is_contained(row.op.getBuffers(), SymbolRefAttr::get(buffer)))
        conditions.insert(row.op.getCondition());
  return conditions.size() == 1 ? bytes * conditions.front() : bytes;
}

/// Defines the members of the model that serve its dynamic sizes.
void TablePrinter::printMeasure(Initializer &model) {
  SmallVector<std::string> names, usual;
  for (Extent size : interface.sizes) {
    names.push_back(quote(size.str()));
    usual.push_back(std::to_string(size.getUsual()));
  }
  model.add("numSizes", int64_t(names.size()))
      .add("sizeNames", defineTable("char *const", "forsydeSizeNames", names))
      .add("sizes", defineTable("int64_t", "forsydeUsualSizes", usual))
      .add("measure", "forsydeMeasureModel");

  os << "static const char *forsydeMeasureModel(const int64_t *sizes,\n"
        "    ForSyDeBufferInfo *buffers, ForSyDeKernel *cpu, ForSyDeKernel "
        "*gpu) {\n"
        "  (void)sizes, (void)buffers, (void)cpu, (void)gpu;\n";
  ShapeAttr limits = plan::ProgramOp(interface.cpu).getLimitsAttr();
  for (ShapeRef rest = limits ? limits.getValue() : ShapeRef(); !rest.empty();
       rest = rest.drop_front(2)) {
    // The integers are safe to compute once floating point has bounded them.
    os << formatv("  if ({0} > 0x1p60 || {1} < 1 || {1} > {2})\n",
                  spell(rest[0], "(double)sizes"), spell(rest[0]),
                  rest[1].str())
       << formatv("    return \"{0} must be from 1 to {1}\";\n", rest[0].str(),
                  rest[1].str());
  }

  auto assign = [&](StringRef table, size_t row, StringRef member,
                    Extent value) {
    if (!value.isConstant())
      os << formatv("  {0}[{1}].{2} = {3};\n", table, row, member,
                    spell(value));
  };
  for (auto [position, buffer] : llvm::enumerate(buffers))
    assign("buffers", position, "tokenBytes", getTokenBytes(buffer));
  for (const ProgramRows &program : programs) {
    StringRef table = stringifyEnum(plan::ProgramOp(program.op).getTarget());
    for (auto [position, row] :
         llvm::enumerate(llvm::make_second_range(program.kernels))) {
      assign(table, position, "lanes", row.extents.lanes);
      assign(table, position, "rounds", row.extents.rounds);
      assign(table, position, "tickBytes", row.extents.tickBytes);
      assign(table, position, "launchBytes", row.extents.launchBytes);
    }
  }
  os << "  return NULL;\n}\n\n";
}

void TablePrinter::printResize() {
  auto names = llvm::map_to_vector(
      interface.sizes, [](Extent size) { return "size_" + size.str(); });
  os << formatv(R"(
forsyde_status {0}_resize({0}_model *model, int64_t {1}) {{
  const int64_t sizes[] = {{{2}};
  return forsydeResize((forsyde_instance *)model, sizes);
}
)",
                interface.name, llvm::join(names, ", int64_t "),
                llvm::join(names, ", "));
}
