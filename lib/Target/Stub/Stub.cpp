//===- Stub.cpp - The C that ties a model's object to the runtime ---------===//

#include "forsyde/Target/Stub/Stub.h"

#include "Tables.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;

static constexpr llvm::StringLiteral kDeclarations =
#include "Library.inc"
    ;

LogicalResult forsyde::translateToStub(ModuleOp plan, raw_ostream &os) {
  FailureOr<Interface> interface = Interface::get(plan);
  if (failed(interface))
    return failure();
  SmallVector<ProgramRows, 2> programs;
  for (plan::ProgramOp op : {interface->cpu, interface->gpu}) {
    if (!op)
      continue;
    programs.emplace_back(op).addTraffic();
    programs.back().addPartition();
  }

  std::string ptx = plan::getPTXSymbol(interface->name);
  std::string statics = plan::getStaticsSymbol(interface->name);
  printHeader(*interface, os);
  os << "\n"
     << kDeclarations << "\nextern const char " << ptx
     << "[];\nextern const ForSyDeStatic " << statics << "[];\n\n";
  TablePrinter tables(*interface, programs, os);
  // Compilers read a string many times faster than an array of numbers.
  tables.printModel(ptx, statics, [](plan::BufferOp, StringRef bytes) {
    return quoteInLines(bytes, 256);
  });
  tables.printAPI("FORSYDE_TABLE_VERSION",
                  "forsydeGetProfile, forsydeUseStream, forsydeGetDivision, "
                  "&forsydePartTable, forsydeResize, forsydeGetSizes");
  return success();
}
