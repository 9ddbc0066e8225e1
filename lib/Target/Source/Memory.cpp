//===- Memory.cpp - Addresses and accesses, with types --------------------===//
//
// The kernels count in bytes. Here an address has the element of its buffer, or
// of the function that fills it, for as long as its offsets are whole elements.
//
//===----------------------------------------------------------------------===//

#include "FunctionPrinter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::source;
using llvm::formatv;

static int64_t getBytes(Type type) {
  return static_cast<int64_t>(llvm::alignTo(
      DataLayout().getTypeSize(type).getFixedValue(), type.isF80() ? 16 : 1));
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

Expression Address::getPointer() const {
  if (isVariable)
    return {"&" + base, Binding::Unary};
  if (!offset && constant == 0)
    return {base};
  return {"&" + getObject().text, Binding::Unary};
}

Expression Address::getObject() const {
  Expression index = offset.value_or(makeLiteral(constant));
  if (offset && constant != 0)
    index = makeBinary(index, constant < 0 ? "-" : "+",
                       makeLiteral(std::abs(constant)));
  return {isVariable ? base : base + "[" + index.text + "]"};
}

Address FunctionPrinter::use(Value pointer) {
  Address address = addresses.lookup(pointer);
  unread.erase(address.base);
  return address;
}

Expression FunctionPrinter::getPointer(Value pointer, StringRef type,
                                       bool isConst) {
  Address address = use(pointer);
  if (address.element.type == type && (isConst || !address.isConst))
    return address.getPointer();
  return makeCast(formatv("{0}{1} *", isConst ? "const " : "", type).str(),
                  address.getPointer());
}

Expression FunctionPrinter::getObject(Value pointer, StringRef type,
                                      bool isWritten) {
  Address address = addresses.lookup(pointer);
  if (address.element.type != type || (isWritten && address.isConst))
    return {"*" + getPointer(pointer, type, !isWritten).text, Binding::Unary};
  return (isWritten && !address.isConst ? address : use(pointer)).getObject();
}

/// Adds `index` times `stride` bytes; without an index, just `stride`.
void FunctionPrinter::advance(Address &address, Value index, int64_t stride) {
  std::optional<int64_t> constant = index ? getConstantIntValue(index) : 1;
  if (constant)
    stride *= *constant;
  if (stride == 0)
    return;
  if (stride % address.element.bytes != 0 || address.isVariable) {
    unread.erase(address.base);
    address = {"(" +
                   makeCast(address.isConst ? "const unsigned char *"
                                            : "unsigned char *",
                            address.getPointer())
                       .text +
                   ")",
               {},
               address.isConst};
  }
  stride /= address.element.bytes;
  if (constant) {
    address.constant += stride;
    return;
  }
  Expression term = asSigned(get(index), index.getType());
  if (term.form == Expression::Narrow || index.getType().isInteger(32))
    term = makeCast("int64_t", term);
  if (stride != 1)
    term = makeBinary(term, "*", makeLiteral(stride));
  address.offset =
      address.offset ? makeBinary(*address.offset, "+", term) : term;
}

bool FunctionPrinter::printOffset(Operation *op) {
  constexpr size_t kMaxRepeatedLength = 32;
  auto offset = cast<LLVM::GEPOp>(op);
  Address address = addresses.lookup(offset.getBase());
  Type type = offset.getElemType();
  bool isFirst = true;
  for (auto index : offset.getIndices()) {
    if (!std::exchange(isFirst, false)) {
      auto array = dyn_cast<LLVM::LLVMArrayType>(type);
      if (!array)
        return false;
      type = array.getElementType();
    }
    if (auto constant = dyn_cast<IntegerAttr>(index))
      advance(address, {}, getBytes(type) * constant.getInt());
    else
      advance(address, cast<Value>(index), getBytes(type));
  }
  std::string text = address.getPointer().text;
  if (!op->hasOneUse() && text.size() > kMaxRepeatedLength && labels.empty()) {
    StringRef stem = StringRef(address.base).rtrim(')');
    stem = stem.substr(stem.find_last_of(")&") + 1).split('[').first;
    std::string name = makeName(stem.split("_at").first + "_at");
    line(formatv("{0}{1} *const {2} = {3};", address.isConst ? "const " : "",
                 address.element.type, name, text));
    unread.erase(address.base);
    address = {name, address.element, address.isConst};
  }
  addresses[offset] = address;
  return true;
}

//===----------------------------------------------------------------------===//
// Local variables
//===----------------------------------------------------------------------===//

static Value getRoot(Value pointer) {
  while (Operation *op = pointer.getDefiningOp()) {
    if (isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp>(op))
      pointer = op->getOperand(0);
    else if (auto choice = dyn_cast<arith::SelectOp>(op))
      pointer = choice.getTrueValue();
    else
      break;
  }
  return pointer;
}

/// Where `op` copies `pointer` from or to, if it does.
static Value getPartner(Operation *op, Value pointer) {
  if (auto copy = dyn_cast<LLVM::MemcpyOp>(op))
    return copy.getDst() == pointer ? copy.getSrc() : copy.getDst();
  if (auto store = dyn_cast<LLVM::StoreOp>(op))
    if (auto load = store.getValue().getDefiningOp<LLVM::LoadOp>())
      return load.getAddr();
  if (isa<LLVM::LoadOp>(op))
    for (Operation *user : op->getUsers())
      if (auto store = dyn_cast<LLVM::StoreOp>(user))
        return store.getAddr();
  return {};
}

/// The element and a name for private memory, from the functions that take it
/// and the buffer that it is a copy of.
std::pair<Element, std::string> FunctionPrinter::describeLocal(Value local) {
  std::optional<Element> ofCallee, ofAccess;
  std::string buffer, writer, reader;
  llvm::SetVector<Value> pointers;
  pointers.insert(local);
  for (size_t next = 0; next != pointers.size();) {
    Value pointer = pointers[next++];
    for (OpOperand &use : pointer.getUses()) {
      Operation *user = use.getOwner();
      if (isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp, arith::SelectOp>(user))
        pointers.insert(user->getResult(0));
      else if (user->hasTrait<OpTrait::ReturnLike>())
        pointers.insert_range(
            user->getParentOp()->getResults().slice(use.getOperandNumber(), 1));

      Value partner = getPartner(user, pointer);
      if (partner && isa<BlockArgument>(getRoot(partner)) &&
          addresses.contains(getRoot(partner))) {
        const Address &address = addresses[getRoot(partner)];
        buffer = address.base;
        ofAccess = address.element;
      } else if (!ofAccess && isa<LLVM::LoadOp, LLVM::StoreOp>(user)) {
        Type type = isa<LLVM::LoadOp>(user) ? user->getResult(0).getType()
                                            : user->getOperand(0).getType();
        if (!isa<VectorType>(type))
          ofAccess = {spellType(type), getBytes(type)};
      }

      auto call = dyn_cast<LLVM::CallOp>(user);
      auto callee =
          file.callees.find(call ? call.getCallee().value_or("") : "");
      if (callee == file.callees.end() || callee->second.elements.empty())
        continue;
      const auto &[signature, elements, order] = callee->second;
      size_t position =
          llvm::find(order, use.getOperandNumber()) - order.begin();
      bool isResult = position == signature.parameters.size();
      ofCallee = {isResult ? signature.result
                           : signature.parameters[position].element,
                  getElementBytes(elements[use.getOperandNumber()])};
      bool isOutput =
          isResult || (signature.parameters[position].isPointer &&
                       !signature.parameters[position].pointsToConst);
      (isOutput ? writer : reader) = signature.name;
    }
  }
  std::string name = !writer.empty()   ? writer + "_out"
                     : !buffer.empty() ? buffer + "_copy"
                     : !reader.empty() ? reader + "_in"
                                       : "local";
  return {ofCallee.value_or(ofAccess.value_or(Element())), name};
}

void FunctionPrinter::declareLocal(Value local, const Element &element,
                                   const Twine &name, int64_t count,
                                   int64_t alignment) {
  std::string identifier = makeName(name);
  // A pointer may be null only where nothing reads through it.
  count = std::max<int64_t>(count, 1);
  bool isVariable = count == 1 && isKernel;
  std::string text = identifier;
  if (!isVariable)
    text += formatv("[{0}]", count);
  if (alignment > element.bytes)
    text += formatv(" __attribute__((aligned({0})))", alignment);
  auto [declaration, isNew] =
      declarations.try_emplace(element.type, lines.size());
  if (isNew || !isKernel) {
    declaration->second = lines.size();
    line(element.type + " " + text + ";");
  } else {
    std::string &shared = lines[declaration->second];
    shared.insert(shared.size() - 1, ", " + text);
  }
  unread[identifier] = declaration->second;
  addresses[local] = {identifier, element, /*isConst=*/false, isVariable};
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

void FunctionPrinter::printCopy(Value target, Value source, Value bytes,
                                int64_t alignment) {
  Element element = addresses.lookup(target).element;
  if (element.type == addresses.lookup(source).element.type &&
      getConstantIntValue(bytes) == element.bytes)
    return line(getObject(target, element.type, true).text + " = " +
                getObject(source, element.type, false).text + ";");
  // nvcc would otherwise copy a buffer byte by byte.
  auto spell = [&](Value pointer, const Expression &address) -> std::string {
    if (!isOnDevice || alignment == 1 ||
        getRoot(pointer).getDefiningOp<LLVM::AllocaOp>())
      return address.text;
    // Given a pointer to a struct, nvcc 13.0 may stop with an internal error.
    return formatv("__builtin_assume_aligned({0}, {1})",
                   makeCast("const void *", address).text, alignment);
  };
  line(formatv("memcpy({0}, {1}, {2});",
               spell(target, getPointer(target, element.type, false)),
               spell(source, get(source)), get(bytes).text));
}

void FunctionPrinter::printAtomic(Operation *op) {
  auto update = cast<LLVM::AtomicRMWOp>(op);
  std::string kind = stringifyEnum(update.getBinOp()).ltrim('_').str();
  bool isUnsigned = kind.front() == 'u';
  kind.erase(0, isUnsigned);
  bool isOrder = kind == "min" || kind == "max";
  std::string type = update.getType().isInteger(64) ? "long long" : "int";
  if (isUnsigned || !isOrder)
    type.insert(0, "unsigned ");
  std::string pointer = getPointer(update.getPtr(), type, false).text;
  std::string value = makeCast(type, get(update.getVal())).text;
  if (isOnDevice) {
    kind.front() = llvm::toUpper(kind.front());
    return define(update,
                  {formatv("atomic{0}({1}, {2})", kind, pointer, value)},
                  /*mayFold=*/false);
  }
  // One thread runs all of a kernel's items.
  define(update, {"*" + pointer, Binding::Unary}, /*mayFold=*/op->use_empty());
  if (isOrder)
    return line(formatv("if ({0} {1} *{2}) *{2} = {0};", value,
                        kind == "min" ? "<" : ">", pointer));
  line(formatv("*{0} {1}= {2};", pointer,
               kind == "add"   ? '+'
               : kind == "and" ? '&'
               : kind == "or"  ? '|'
                               : '^',
               value));
}

/// Whether the one use of a load is a store that comes before any other write.
static bool feedsNextWrite(Operation *load) {
  if (!load->hasOneUse())
    return false;
  Operation *next = load->getNextNode();
  while (next && !next->hasTrait<OpTrait::IsTerminator>() &&
         isMemoryEffectFree(next))
    next = next->getNextNode();
  return next == *load->user_begin() &&
         next->getName().stripDialect() == "store";
}

bool FunctionPrinter::printMemoryOp(Operation *op) {
  // An integer of either sign is accessed as what its buffer says it is.
  auto access = [&](Value pointer, Type type, bool isAtomic, bool isWritten) {
    std::string spelling = spellType(type);
    if (addresses.lookup(pointer).element.type == "u" + spelling)
      spelling.insert(0, "u");
    return getObject(pointer, (isAtomic ? "volatile " : "") + spelling,
                     isWritten);
  };
  Value result = op->getNumResults() == 1 ? op->getResult(0) : Value();
  if (auto local = dyn_cast<LLVM::AllocaOp>(op)) {
    std::optional<int64_t> count = getConstantIntValue(local.getArraySize());
    if (!count || addresses.contains(local))
      return count.has_value();
    auto [element, name] = describeLocal(local);
    declareLocal(local, element, name,
                 llvm::divideCeilSigned(*count * getBytes(local.getElemType()),
                                        element.bytes),
                 static_cast<int64_t>(local.getAlignment().value_or(8)));
  } else if (isa<LLVM::GEPOp>(op)) {
    return printOffset(op);
  } else if (auto global = dyn_cast<LLVM::AddressOfOp>(op)) {
    if (!file.globals.contains(global.getGlobalName()))
      return false;
    addresses[result] = file.globals.at(global.getGlobalName());
  } else if (isa<LLVM::AddrSpaceCastOp>(op)) {
    addresses[result] = addresses.lookup(op->getOperand(0));
  } else if (isa<LLVM::PtrToIntOp>(op)) {
    define(result,
           makeCast(spellType(result.getType()), get(op->getOperand(0))));
  } else if (op->getName().stripDialect() == "select" &&
             addresses.contains(op->getOperand(1))) {
    Address yes = addresses.lookup(op->getOperand(1));
    bool isConst = yes.isConst || addresses.lookup(op->getOperand(2)).isConst;
    addresses[result] = {
        formatv("({0} ? {1} : {2})",
                get(op->getOperand(0)).within(Binding::And),
                get(op->getOperand(1)).text,
                getPointer(op->getOperand(2), yes.element.type, isConst).text),
        yes.element, isConst};
  } else if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
    if (spellType(load.getType()).empty())
      return false;
    bool isAtomic = load.getOrdering() != LLVM::AtomicOrdering::not_atomic;
    Expression object = access(load.getAddr(), load.getType(), isAtomic, false);
    // nvcc no longer knows that a buffer is only read, once it has seen its
    // address tested.
    if (isa<VectorType>(load.getType()) && isOnDevice &&
        isa<BlockArgument>(getRoot(load.getAddr())) &&
        getRoot(load.getAddr()).getParentRegion() == &body &&
        addresses.lookup(load.getAddr()).isConst)
      object = {
          "__ldg(" +
          getPointer(load.getAddr(), spellType(load.getType()), true).text +
          ")"};
    if (!isAtomic && feedsNextWrite(op))
      expressions[result] = object;
    else
      define(result, object, /*mayFold=*/false);
  } else if (auto store = dyn_cast<LLVM::StoreOp>(op)) {
    if (spellType(store.getValue().getType()).empty())
      return false;
    line(access(store.getAddr(), store.getValue().getType(),
                store.getOrdering() != LLVM::AtomicOrdering::not_atomic, true)
             .text +
         " = " + get(store.getValue()).text + ";");
  } else if (auto copy = dyn_cast<LLVM::MemcpyOp>(op)) {
    IntegerAttr alignment;
    if (ArrayAttr attrs = copy.getArgAttrsAttr())
      alignment = cast<DictionaryAttr>(attrs[0]).getAs<IntegerAttr>(
          LLVM::LLVMDialect::getAlignAttrName());
    printCopy(copy.getDst(), copy.getSrc(), copy.getLen(),
              alignment ? alignment.getInt() : 1);
  } else if (auto fill = dyn_cast<LLVM::MemsetOp>(op)) {
    Value target = fill.getDst();
    line(formatv(
        "memset({0}, {1}, {2});",
        getPointer(target, addresses.lookup(target).element.type, false).text,
        get(fill.getVal()).text, get(fill.getLen()).text));
  } else if (isa<LLVM::AtomicRMWOp>(op)) {
    printAtomic(op);
  } else if (auto call = dyn_cast<LLVM::CallOp>(op);
             call && call.getCallee() == "aligned_alloc") {
    auto [element, name] = describeLocal(result);
    name = makeName(name);
    line(formatv("{0} *const {1} = ({0} *)aligned_alloc({2}, {3});",
                 element.type, name, get(op->getOperand(0)).text,
                 get(op->getOperand(1)).text));
    addresses[result] = {name, element};
  } else {
    return isa<LLVM::AssumeOp, LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(op);
  }
  return true;
}

bool FunctionPrinter::printMemRefOp(Operation *op) {
  if (op->getName().getDialectNamespace() != "memref")
    return false;
  StringRef name = op->getName().stripDialect();
  unsigned position = name == "store";
  Value array =
      op->getNumOperands() ? op->getOperand(position) : op->getResult(0);
  auto type = cast<MemRefType>(array.getType());
  Element element = {spellType(type.getElementType()),
                     getBytes(type.getElementType())};
  auto getElement = [&] {
    Address address = name == "load" ? use(array) : addresses.lookup(array);
    SmallVector<int64_t> strides = type.getStridesAndOffset().first;
    for (auto [index, stride] :
         llvm::zip_equal(op->getOperands().drop_front(position + 1), strides))
      advance(address, index, stride * address.element.bytes);
    if (position && address.isConst)
      return Expression{
          "*" + makeCast(element.type + " *", address.getPointer()).text};
    return address.getObject();
  };
  if (name == "alloca") {
    declareLocal(array, element, "local", type.getNumElements(), 1);
  } else if (name == "get_global") {
    addresses[array] = file.globals.at(
        op->getAttrOfType<FlatSymbolRefAttr>("name").getValue());
  } else if (name == "load") {
    define(op->getResult(0), getElement(), /*mayFold=*/false);
  } else if (name == "store") {
    line(getElement().text + " = " + get(op->getOperand(0)).text + ";");
  } else if (name == "copy") {
    line(formatv("memcpy({0}, {1}, {2});",
                 getPointer(op->getOperand(1), element.type, false).text,
                 get(array).text, type.getNumElements() * element.bytes));
  } else if (name == "dim") {
    std::string sizes;
    for (auto [axis, size] : llvm::enumerate(type.getShape()))
      sizes += formatv("{0} == {1} ? {2} : ",
                       get(op->getOperand(1)).within(Binding::Sum), axis, size);
    define(op->getResult(0), {sizes + "0", Binding::Loose, Expression::Narrow});
  } else {
    return false;
  }
  return true;
}
