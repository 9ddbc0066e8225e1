//===- DataShapes.cpp - What data says of a model's sizes -----------------===//

#include "DataShapes.h"

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;

Error DataShapes::add(StringRef name, llvm::Expected<data::FileShape> shape,
                      bool isOneToken) {
  if (!shape)
    return shape.takeError();
  bool isSample = shape->kind == data::FileShape::Samples;
  if (isSample && shape->shape.front() == 0)
    return Error::success();
  const data::FileShape &file = files[name.str()] = std::move(*shape);
  import.dataShapes[name] = {llvm::to_vector(file.shape),
                             file.kind != data::FileShape::Array || isOneToken,
                             file.mayLackColumn, isSample};
  return Error::success();
}

bool DataShapes::countRecords(const NamedPort &port) {
  auto found = files.find(port.name);
  if (found == files.end() || port.element.kind != data::Element::Record)
    return false;
  const data::FileShape &file = found->second;
  if (file.kind == data::FileShape::Image || !file.element.fields.empty() ||
      file.shape.empty())
    return false;
  SmallVector<int64_t> &axes = import.dataShapes[port.name].axes;
  auto fields = static_cast<int64_t>(data::getScalars(port.element).size());
  if (fields == 0)
    return false;
  // An array may also have each record's bytes.
  if (file.kind == data::FileShape::Array &&
      (axes.back() % fields == 0 || axes.back() == port.element.bytes))
    axes.pop_back();
  else if (axes.back() % fields == 0)
    axes.back() /= fields;
  else
    return false;
  return true;
}

/// Whether a tick's results may depend on the ticks before it.
static bool hasState(ModuleOp module) {
  auto findState = [](Operation *op) {
    return hasHistory(op) || isa<ActorOp, DelayOp, AccumulateOp, TickOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return module.walk(findState).wasInterrupted();
}

/// An array with the rank of its port is taken as one token, and one with a
/// further axis as ticks. If that gives the port's axis `index` a length which
/// casts doubt on it, says what the array may be and how to change it.
static std::string findOtherReading(const DataShape &data,
                                    ArrayRef<PortAxis> axes, size_t index,
                                    ModuleOp module) {
  ArrayRef<int64_t> shape = data.axes;
  std::optional<int64_t> byDefault = axes[index].byDefault;
  if (data.isOneToken || shape.size() < axes.size() || shape[0] == 1)
    return "";

  // A stream of one channel usually lacks the axis of channels.
  if (shape.size() == axes.size() && byDefault && byDefault != shape[index] &&
      (byDefault == 1 || (axes.size() == 1 && hasState(module))))
    return "one token or " + std::to_string(shape[0]) +
           " ticks; give it an axis of ticks and all of the port's axes";

  constexpr int64_t kMaxChannels = 4;
  if (axes.size() == 2 && shape.size() == 3 && index == 1 &&
      byDefault != shape[2] && shape[2] > 0 && shape[2] <= kMaxChannels &&
      shape[2] < std::min(shape[0], shape[1]))
    return std::to_string(shape[0]) +
           " ticks or one image with channels, which the port lacks; make the "
           "image grey";
  return "";
}

LogicalResult DataShapes::checkTicks(ModuleOp module) const {
  struct Doubt {
    StringRef port;
    const PortAxis &axis;
    std::string readings;
  };
  std::vector<Doubt> doubts;
  llvm::StringSet<> settled;
  for (const std::string &name : llvm::make_first_range(files)) {
    auto axes = portAxes.find(name);
    if (axes == portAxes.end())
      continue;
    for (auto [i, axis] : llvm::enumerate(axes->second)) {
      std::string readings =
          findOtherReading(import.dataShapes.at(name), axes->second, i, module);
      if (readings.empty())
        settled.insert_range(axis.openSizes);
      else
        doubts.push_back({name, axis, readings});
    }
  }
  for (const Doubt &doubt : doubts)
    for (const std::string &size : doubt.axis.openSizes)
      if (!settled.contains(size)) {
        ArrayRef<int64_t> shape = import.dataShapes.at(doubt.port).axes;
        return emitError(doubt.axis.loc)
               << "input '" << doubt.port << "': data of shape "
               << data::toString(shape) << " may be " << doubt.readings
               << ", or state the size with --set " << size << "=VALUE";
      }
  return success();
}
