//===- SizeSymbols.cpp - How functions see dynamic sizes ------------------===//

#include "forsyde/Dialect/ForSyDe/IR/SizeSymbols.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;

std::string forsyde::getSizeSymbol(Extent extent) {
  return kSizeSymbolPrefix.str() + extent.strWithUsual();
}

std::optional<Extent> forsyde::parseSizeSymbol(StringRef symbol,
                                               MLIRContext *context) {
  if (!symbol.consume_front(kSizeSymbolPrefix))
    return std::nullopt;
  auto extent = dyn_cast_if_present<ExtentAttr>(
      parseAttribute(("#forsyde.extent<" + symbol + ">").str(), context));
  return extent ? std::optional(extent.getValue()) : std::nullopt;
}

// Unlike a macro, each of these leaves locals and fields of its name alone.
std::string forsyde::declareSizeInC(StringRef name, Extent extent) {
  if (extent.isConstant())
    return llvm::formatv("enum {{ {0} = {1} };", name, int64_t(extent));
  return llvm::formatv("extern const int {0} __asm__(\"{1}\");", name,
                       getSizeSymbol(extent));
}
