//===- Scaling.cpp - Narrow samples that the model scales -----------------===//
//
// A radio's sample takes two bytes in its file, and eight as a complex float.
// So the network gets a first process that scales it, which is fused like any
// other. Memory and the bus to a GPU then carry only the file's bytes.
//
//===----------------------------------------------------------------------===//

#include "Model.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::driver;

/// A function that scales `count` numbers by the rule of Samples.cpp.
static LLVM::LLVMFuncOp buildScaling(Location loc, IntegerType number,
                                     int32_t count) {
  ImplicitLocOpBuilder b(loc, loc.getContext());
  Type pointer = b.getType<LLVM::LLVMPointerType>(), real = b.getF32Type();
  Type integer = b.getIntegerType(number.getWidth());
  auto function = LLVM::LLVMFuncOp::create(
      b, "scale_samples",
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                  {pointer, pointer}),
      LLVM::Linkage::Internal);
  function.setPrivate();
  b.setInsertionPointToStart(function.addEntryBlock(b));
  auto getConstant = [&](float value) {
    return LLVM::ConstantOp::create(b, b.getF32FloatAttr(value));
  };
  auto fullScale = float(1 << (number.getWidth() - 1));
  for (int32_t i = 0; i < count; ++i) {
    auto locate = [&](unsigned argument, Type type) {
      return LLVM::GEPOp::create(b, pointer, type,
                                 function.getArgument(argument),
                                 ArrayRef<LLVM::GEPArg>{i});
    };
    Value value = LLVM::LoadOp::create(b, integer, locate(0, integer));
    if (number.isUnsigned()) {
      value = LLVM::UIToFPOp::create(b, real, value);
      value = LLVM::FSubOp::create(b, value, getConstant(fullScale));
    } else {
      value = LLVM::SIToFPOp::create(b, real, value);
    }
    value = LLVM::FMulOp::create(b, value, getConstant(1 / fullScale));
    LLVM::StoreOp::create(b, value, locate(1, real));
  }
  LLVM::ReturnOp::create(b, ValueRange());
  return function;
}

/// Has an input of floats take integers of the type `number`.
static void narrowInput(NetworkOp network, BlockArgument input,
                        IntegerType number) {
  ImplicitLocOpBuilder b(network.getLoc(), network.getContext());
  b.getContext()->loadDialect<LLVM::LLVMDialect>();
  SignalType wide = getSignalType(input);
  auto count = int32_t(getElementBytes(wide.getElementType()) / sizeof(float));
  int64_t bytes = getElementBytes(number);
  Type sample = number;
  if (count > 1)
    sample = b.getType<RecordType>(
        b.getStringAttr("sample_" + Twine(input.getArgNumber())), count * bytes,
        bytes,
        b.getAttr<FieldAttr>("numbers", RankedTensorType::get(count, number),
                             0));
  StringAttr callee = SymbolTable(network->getParentOp())
                          .insert(buildScaling(b.getLoc(), number, count));

  PortAttr port = network.getInputPort(input.getArgNumber());
  // Samples by channels keep their axes, as their readers are likely to.
  Shape lanes(port.getShape());
  if (lanes.size() != 2 || port.getRate() != 1)
    lanes = {wide.getSize()};
  b.setInsertionPointToStart(input.getOwner());
  auto map =
      ParallelMapOp::create(b, wide, (port.getName() + ".scale").str(), lanes,
                            input, b.getArrayAttr(b.getAttr<LaneAccessAttr>()));
  input.replaceAllUsesExcept(map.getResult(0), map);
  Block *body = b.createBlock(&map.getRegion(), {}, sample, b.getLoc());
  YieldOp::create(
      b, CallOp::create(b, wide.getElementType(), callee, body->getArguments())
             .getResults());

  input.setType(SignalType::get(wide.getSize(), sample));
  network.setType(b.getFunctionType(input.getOwner()->getArgumentTypes(),
                                    network.getResultTypes()));
  network.setArgAttr(input.getArgNumber(), ForSyDeDialect::kPortAttrName,
                     b.getAttr<PortAttr>(port.getName(), port.getShape(),
                                         /*cType=*/nullptr, port.getRate()));
}

llvm::Error
Model::scaleSamples(ArrayRef<std::unique_ptr<data::Reader>> readers) {
  // A larger element would make a long function.
  constexpr int64_t kMaxElementBytes = 32;
  NetworkOp network = *getTopNetwork(getModule());
  bool hasChanged = false;
  for (auto [reader, port, input] :
       llvm::zip_equal(readers, inputs, network.getArguments())) {
    std::optional<data::Element> number;
    if (reader && port.element.bytes <= kMaxElementBytes)
      number = reader->stopScaling();
    if (!number)
      continue;
    narrowInput(network, input,
                IntegerType::get(network.getContext(), 8 * number->bytes,
                                 number->kind == data::Element::Unsigned
                                     ? IntegerType::Unsigned
                                     : IntegerType::Signless));
    hasChanged = true;
  }
  return hasChanged ? findPorts() : llvm::Error::success();
}
