//===- ForSyDeDialect.cpp - Dialect, types and attributes -----------------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace forsyde;

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeDialect.cpp.inc"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.cpp.inc"

//===----------------------------------------------------------------------===//
// Dialect
//===----------------------------------------------------------------------===//

void ForSyDeDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.cpp.inc"
      >();
}

void ForSyDeDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeAttrs.cpp.inc"
      >();
}

void ForSyDeDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.cpp.inc"
      >();
}

static LogicalResult verifyChoice(Operation *op, NamedAttribute attr,
                                  ArrayRef<StringRef> words) {
  auto word = dyn_cast<StringAttr>(attr.getValue());
  if (word && llvm::is_contained(words, word.getValue()))
    return success();
  return emitError(op->getLoc())
         << attr.getName().getValue() << " must be \""
         << llvm::join(words.drop_back(), "\", \"") << "\" or \""
         << words.back() << "\", not " << attr.getValue();
}

static LogicalResult verifyBlock(Operation *op, Attribute value) {
  auto threads = dyn_cast<IntegerAttr>(value);
  if (threads && threads.getType().isSignlessInteger(64) &&
      isValidBlock(threads.getInt()))
    return success();
  return emitError(op->getLoc())
         << kBlockAttrName << " must be " << kValidBlocks << ", not " << value;
}

static LogicalResult verifyDynamicSizes(Operation *op, Attribute value) {
  llvm::StringSet<> names;
  auto isNewSize = [&](Extent size) {
    if (size.isConstant())
      return false;
    Extent::Atom atom = size.getTerms().front().atoms.front();
    return atom.isSize() && size == Extent(atom) &&
           names.insert(atom.getName()).second;
  };
  if (auto list = dyn_cast<ShapeAttr>(value);
      list && isa<ModuleOp>(op) && llvm::all_of(list.getValue(), isNewSize))
    return success();
  return emitError(op->getLoc())
         << ForSyDeDialect::kDynamicAttrName
         << " must be a module's list of distinct sizes";
}

LogicalResult ForSyDeDialect::verifyOperationAttribute(Operation *op,
                                                       NamedAttribute attr) {
  if (attr.getName() == kPlacementAttrName)
    return verifyChoice(op, attr, kPlacements);
  if (attr.getName() == kBlockAttrName)
    return verifyBlock(op, attr.getValue());
  if (attr.getName() == kMemoryAttrName)
    return verifyChoice(op, attr, kMemories);
  if (attr.getName() == kDynamicAttrName)
    return verifyDynamicSizes(op, attr.getValue());
  if (attr.getName() == kSourceAttrName && !isa<StringAttr>(attr.getValue()))
    return emitError(op->getLoc()) << kSourceAttrName << " must be a string";
  if (attr.getName() != kVersionAttrName)
    return success();

  auto version = dyn_cast<IntegerAttr>(attr.getValue());
  if (!version || !isa<ModuleOp>(op))
    return emitError(op->getLoc())
           << kVersionAttrName << " must be an integer on a module";
  if (version.getValue() != kFormatVersion)
    return emitError(op->getLoc())
           << "the model was saved in format version "
           << version.getValue().getLimitedValue()
           << ", but this compiler reads version " << kFormatVersion;
  return success();
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

bool forsyde::isElementType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type)) {
    if (integer.getWidth() == 1)
      return integer.isSignless();
    return !integer.isSigned() &&
           llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth());
  }
  return isa<Float16Type, Float32Type, Float64Type, Float80Type, RecordType>(
      type);
}

int64_t forsyde::getElementBytes(Type element) {
  if (auto record = dyn_cast<RecordType>(element))
    return record.getBytes();
  return static_cast<int64_t>(
      llvm::PowerOf2Ceil(llvm::divideCeil(element.getIntOrFloatBitWidth(), 8)));
}

int64_t forsyde::getElementAlignment(Type element) {
  if (auto record = dyn_cast<RecordType>(element))
    return record.getAlignment();
  return getElementBytes(element);
}

ParseResult forsyde::parseSizeAndElement(AsmParser &parser, Extent &size,
                                         Type &element) {
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseExtent(parser, size) || parser.parseRParen() ||
                   parser.parseXInDimensionList() || parser.parseType(element));
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t, 1> shape;
  if (parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element))
    return failure();
  if (shape.size() > 1)
    return parser.emitError(loc, "tokens are flat: expected a single size");
  size = shape.empty() ? 1 : shape.front();
  return success();
}

void forsyde::printSizeAndElement(AsmPrinter &printer, Extent size,
                                  Type element) {
  if (!size.isConstant())
    printer << '(' << size << ")x";
  else if (size != 1)
    printer << size << 'x';
  printer.printType(element);
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

ShapeRef forsyde::getDynamicSizes(Operation *op) {
  while (op->getParentOp())
    op = op->getParentOp();
  auto sizes = op->getAttrOfType<ShapeAttr>(ForSyDeDialect::kDynamicAttrName);
  return sizes ? sizes.getValue() : ShapeRef();
}

Attribute forsyde::getExtentAttr(MLIRContext *context, Extent extent) {
  if (extent.isConstant())
    return Builder(context).getI64IntegerAttr(extent);
  return ExtentAttr::get(context, extent);
}

Extent forsyde::getExtent(Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  return number ? Extent(number.getInt())
                : cast<ExtentAttr>(attribute).getValue();
}

ShapeRef forsyde::getShape(Attribute attribute) {
  if (auto numbers = dyn_cast<DenseI64ArrayAttr>(attribute))
    attribute = ShapeAttr::get(attribute.getContext(), toShape(numbers));
  return cast<ShapeAttr>(attribute).getValue();
}

ParseResult forsyde::parseExtent(AsmParser &parser, Attribute &extent) {
  Extent value;
  if (parseExtent(parser, value))
    return failure();
  extent = getExtentAttr(parser.getContext(), value);
  return success();
}

void forsyde::printExtent(AsmPrinter &printer, Operation *, Attribute extent) {
  printer << getExtent(extent);
}

ParseResult forsyde::parseShape(AsmParser &parser, Attribute &shape) {
  Shape extents;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseExtent(parser, extents.emplace_back());
      }))
    return failure();
  shape = ShapeAttr::get(parser.getContext(), extents);
  return success();
}

void forsyde::printShape(AsmPrinter &printer, Operation *, Attribute shape) {
  printer << '[';
  llvm::interleaveComma(getShape(shape), printer);
  printer << ']';
}

//===----------------------------------------------------------------------===//
// SignalType
//===----------------------------------------------------------------------===//

Type SignalType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  Extent size;
  Type element;
  if (parser.parseLess() || parseSizeAndElement(parser, size, element) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<SignalType>(loc, parser.getContext(), size, element);
}

void SignalType::print(AsmPrinter &printer) const {
  printer << '<';
  printSizeAndElement(printer, getSize(), getElementType());
  printer << '>';
}

LogicalResult SignalType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Extent size, Type elementType) {
  if (!isElementType(elementType))
    return emitError() << "a signal cannot carry " << elementType
                       << "; expected i1, i8 to i64, ui8 to ui64, f16, f32, "
                          "f64, f80 or a record";
  if (size.getUsual() < (size.isConstant() ? 0 : 1))
    return emitError() << "a token cannot have a negative size";
  if (size.getUsual() > kMaxTokenBytes / getElementBytes(elementType))
    return emitError() << "a token of " << size
                       << " elements is larger than the limit of 1 TiB";
  return success();
}

Type SignalType::getTokenType() const {
  if (getSize() == 1)
    return getElementType();
  if (getSize().isConstant())
    return RankedTensorType::get({getSize()}, getElementType());
  return RankedTensorType::get({ShapedType::kDynamic}, getElementType(),
                               ExtentAttr::get(getContext(), getSize()));
}

Extent SignalType::getTokenBytes() const {
  return getSize() * getElementBytes(getElementType());
}

SmallVector<Number> forsyde::getNumbers(Type element, int64_t count) {
  SmallVector<Number> one, all;
  if (auto record = dyn_cast<RecordType>(element)) {
    for (FieldAttr field : record.getFields()) {
      auto array = dyn_cast<RankedTensorType>(field.getFieldType());
      for (auto [type, offset] :
           array ? getNumbers(array.getElementType(), array.getNumElements())
                 : getNumbers(field.getFieldType()))
        one.push_back({type, field.getOffset() + offset});
    }
  } else {
    one.push_back({element, 0});
  }
  for (int64_t index = 0; index < count; ++index)
    for (auto [type, offset] : one)
      all.push_back({type, (index * getElementBytes(element)) + offset});
  return all;
}

SignalType forsyde::getSignalOfToken(Type token) {
  if (auto tensor = dyn_cast<RankedTensorType>(token))
    return SignalType::get(tensor.getEncoding()
                               ? getExtent(tensor.getEncoding())
                               : Extent(tensor.getNumElements()),
                           tensor.getElementType());
  return SignalType::get(1, token);
}

//===----------------------------------------------------------------------===//
// RecordType
//===----------------------------------------------------------------------===//

Type RecordType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  std::string name;
  int64_t bytes = 0;
  int64_t alignment = 0;
  SmallVector<FieldAttr> fields;
  auto parseField = [&] {
    return parser.parseCustomAttributeWithFallback(fields.emplace_back());
  };
  if (parser.parseLess() || parser.parseString(&name) || parser.parseComma() ||
      parser.parseKeyword("size") || parser.parseInteger(bytes) ||
      parser.parseComma() || parser.parseKeyword("align") ||
      parser.parseInteger(alignment) || parser.parseComma() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     parseField) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<RecordType>(loc, parser.getContext(),
                                       parser.getBuilder().getStringAttr(name),
                                       bytes, alignment, ArrayRef(fields));
}

void RecordType::print(AsmPrinter &printer) const {
  printer << '<' << getName() << ", size " << getBytes() << ", align "
          << getAlignment() << ", [";
  llvm::interleaveComma(getFields(), printer,
                        [&](FieldAttr field) { field.print(printer); });
  printer << "]>";
}

/// The bytes that a field of `type` takes, if a field can have that type.
static std::optional<uint64_t> getFieldBytes(Type type) {
  ArrayRef<int64_t> shape;
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    shape = tensor.getShape();
    type = tensor.getElementType();
  }
  if (!isElementType(type) || ShapedType::isDynamicShape(shape))
    return std::nullopt;
  uint64_t bytes = getElementBytes(type);
  for (uint64_t extent : shape)
    bytes = llvm::SaturatingMultiply(bytes, extent);
  return bytes;
}

LogicalResult RecordType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringAttr name, int64_t bytes,
                                 int64_t alignment,
                                 ArrayRef<FieldAttr> fields) {
  auto error = [&] {
    return emitError() << "record '" << name.getValue() << "' ";
  };
  if (bytes < 1 || bytes > kMaxTokenBytes)
    return error() << "must have a size between 1 byte and 1 TiB";
  if (alignment < 1 || !llvm::isPowerOf2_64(alignment) ||
      bytes % alignment != 0)
    return error() << "must have an alignment that is a power of two and "
                      "divides its size";

  llvm::StringSet<> names;
  for (FieldAttr field : fields) {
    if (!field.getName().empty() && !names.insert(field.getName()).second)
      return error() << "has two fields named '" << field.getName() << "'";
    std::optional<uint64_t> fieldBytes = getFieldBytes(field.getFieldType());
    if (!fieldBytes)
      return error() << "cannot hold " << field.getFieldType() << " in field '"
                     << field.getName() << "'";
    if (field.getOffset() < 0 || field.getOffset() > bytes ||
        *fieldBytes > static_cast<uint64_t>(bytes - field.getOffset()))
      return error() << "has field '" << field.getName() << "' outside its "
                     << bytes << " bytes";
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

LogicalResult PortAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               StringRef name, ShapeRef shape, StringAttr cType,
                               int64_t rate) {
  if (name.empty())
    return emitError() << "a port needs a name";
  if (rate < 1)
    return emitError() << "port '" << name << "' needs a positive rate";
  if (llvm::any_of(shape, [](Extent extent) { return extent.getUsual() < 0; }))
    return emitError() << "port '" << name << "' has an axis of negative size";
  // The spelling goes into a C header as it is.
  auto isSpelling = [](char c) {
    return llvm::isAlnum(c) || c == '_' || c == ' ';
  };
  if (cType && (cType.empty() || !llvm::all_of(cType.getValue(), isSpelling)))
    return emitError() << "port '" << name << "' has c_type " << cType
                       << ", which does not name a C type";
  return success();
}

int64_t WindowAccessAttr::getNumPoints() const {
  int64_t points = 1;
  for (auto [first, last] : llvm::zip_equal(getFirst(), getLast()))
    points *= last - first + 1;
  return points;
}

//===----------------------------------------------------------------------===//
// Token values
//===----------------------------------------------------------------------===//

// An attribute packs i1 into bits and f80 into ten bytes; memory pads both.

DenseElementsAttr forsyde::getTokenAttr(SignalType type, ArrayRef<char> bytes) {
  type = SignalType::get(type.getSize().getDivisor(), type.getElementType());
  assert(static_cast<int64_t>(bytes.size()) <= type.getTokenBytes());
  Type element = type.getElementType();
  auto tensor = RankedTensorType::get({type.getSize()}, element);
  if (isa<RecordType>(element)) {
    element = IntegerType::get(type.getContext(), 8);
    tensor = RankedTensorType::get({type.getTokenBytes()}, element);
  }

  // A single element makes a splat.
  int64_t stride = getElementBytes(element);
  bool isZero = llvm::all_of(bytes, [](char byte) { return byte == 0; });
  SmallVector<char> image(bytes);
  image.resize(isZero && type.getSize() != 0 ? stride
                                             : int64_t(type.getTokenBytes()));

  if (element.isInteger(1))
    return DenseElementsAttr::get(
        tensor, ArrayRef(SmallVector<bool>(image.begin(), image.end())));
  size_t stored = element.getIntOrFloatBitWidth() / 8;
  if (static_cast<int64_t>(stored) == stride)
    return DenseElementsAttr::getFromRawBuffer(tensor, image);
  SmallVector<char> packed;
  for (size_t offset = 0; offset < image.size(); offset += stride)
    llvm::append_range(packed, ArrayRef(image).slice(offset, stored));
  return DenseElementsAttr::getFromRawBuffer(tensor, packed);
}

SmallVector<char> forsyde::getTokenImage(DenseElementsAttr value) {
  Type element = value.getElementType();
  if (element.isInteger(1)) {
    auto first = value.value_begin<bool>();
    return {first, value.isSplat() ? first + 1 : value.value_end<bool>()};
  }

  ArrayRef<char> packed = value.getRawData();
  size_t stride = getElementBytes(element);
  size_t stored = element.getIntOrFloatBitWidth() / 8;
  if (stored == stride)
    return SmallVector<char>(packed);
  SmallVector<char> image;
  for (size_t offset = 0; offset < packed.size(); offset += stored) {
    llvm::append_range(image, packed.slice(offset, stored));
    image.append(stride - stored, 0);
  }
  return image;
}
