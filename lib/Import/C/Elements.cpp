//===- Elements.cpp - C types and values on signals -----------------------===//

#include "Elements.h"
#include "Blocks.h"
#include "CodeAnalysis.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/AST/APValue.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Decl.h"
#include "clang/AST/Expr.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

static int64_t getBytes(QualType type, const ASTContext &ast) {
  return ast.getTypeSizeInChars(type).getQuantity();
}

static int64_t getOffset(const FieldDecl *field, const ASTContext &ast) {
  return static_cast<int64_t>(ast.getFieldOffset(field) / ast.getCharWidth());
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

namespace {
/// Each method returns null after an error.
struct TypeConverter {
  /// `name` serves a struct that has neither a tag nor a typedef.
  mlir::Type convert(QualType type, StringRef name);
  mlir::Type convertNumber(QualType type);
  mlir::Type convertStruct(QualType type, StringRef name);
  mlir::Type convertField(const FieldDecl *field, StringRef structName);
  mlir::Type getRecord(QualType type, StringRef name,
                       ArrayRef<FieldAttr> fields);
  mlir::Type refuse(const Twine &what) {
    emitError() << "a signal cannot carry " << what;
    return nullptr;
  }
  std::string quote(QualType type) const {
    return "'" + type.getAsString(ast.getPrintingPolicy()) + "'";
  }

  const ASTContext &ast;
  mlir::Builder builder;
  ErrorEmitter emitError;
};
} // namespace

mlir::Type TypeConverter::convertNumber(QualType type) {
  if (type->isBooleanType())
    return builder.getI1Type();
  if (type->isIntegerType() && !type->isBitIntType() &&
      ast.getTypeSize(type) <= 64) {
    unsigned width = ast.getTypeSize(type);
    return type->isSignedIntegerOrEnumerationType()
               ? builder.getIntegerType(width)
               : builder.getIntegerType(width, /*isSigned=*/false);
  }
  if (type->isRealFloatingType()) {
    const llvm::fltSemantics *semantics = &ast.getFloatTypeSemantics(type);
    for (mlir::FloatType candidate :
         {builder.getF16Type(), builder.getF32Type(), builder.getF64Type(),
          builder.getF80Type()})
      if (semantics == &candidate.getFloatSemantics())
        return candidate;
  }
  if (type->isPointerType())
    return refuse("the pointer " + quote(type));
  return refuse("the type " + quote(type));
}

mlir::Type TypeConverter::getRecord(QualType type, StringRef name,
                                    ArrayRef<FieldAttr> fields) {
  return forsyde::RecordType::getChecked(
      emitError, builder.getContext(), builder.getStringAttr(name),
      getBytes(type, ast),
      ast.getTypeAlignInChars(type.getCanonicalType()).getQuantity(), fields);
}

mlir::Type TypeConverter::convertField(const FieldDecl *field,
                                       StringRef structName) {
  if (field->isBitField())
    return refuse("the bit-field '" + field->getName() + "'");
  if (field->getName().empty())
    return refuse("a struct with an unnamed member");
  SmallVector<int64_t> shape;
  QualType type = field->getType();
  while (const auto *array = ast.getAsConstantArrayType(type)) {
    shape.push_back(array->getSExtSize());
    type = array->getElementType();
  }
  if (type->isArrayType() || llvm::is_contained(shape, 0))
    return refuse("the array '" + field->getName() + "', which has no size");
  mlir::Type element =
      convert(type, (structName + "_" + field->getName()).str());
  if (!element || shape.empty())
    return element;
  return mlir::RankedTensorType::get(shape, element);
}

mlir::Type TypeConverter::convertStruct(QualType type, StringRef name) {
  const RecordDecl *decl = type->getAsRecordDecl();
  if (decl->isUnion())
    return refuse("the union " + quote(type));
  if (decl->field_empty())
    return refuse("the empty struct " + quote(type));
  if (decl->getIdentifier())
    name = decl->getName();
  else if (const TypedefNameDecl *alias = decl->getTypedefNameForAnonDecl())
    name = alias->getName();
  name.consume_back(c::kOwnSuffix);

  SmallVector<FieldAttr> fields;
  for (const FieldDecl *field : decl->fields()) {
    mlir::Type fieldType = convertField(field, name);
    if (!fieldType)
      return nullptr;
    StringRef own = field->getName();
    own.consume_back(c::kOwnSuffix);
    fields.push_back(FieldAttr::get(builder.getContext(), own, fieldType,
                                    getOffset(field, ast)));
  }
  return getRecord(type, name, fields);
}

mlir::Type TypeConverter::convert(QualType type, StringRef name) {
  if (type->isIncompleteType())
    return refuse("the incomplete type " + quote(type));
  if (type->isRecordType())
    return convertStruct(type, name);
  const auto *complex = type->getAs<ComplexType>();
  if (!complex)
    return convertNumber(type);

  QualType part = complex->getElementType();
  mlir::Type partType = convertNumber(part);
  if (!partType)
    return nullptr;
  std::string complexName = "complex_" + part.getCanonicalType().getAsString();
  llvm::replace(complexName, ' ', '_');
  mlir::MLIRContext *context = builder.getContext();
  return getRecord(
      type, complexName,
      {FieldAttr::get(context, "re", partType, 0),
       FieldAttr::get(context, "im", partType, getBytes(part, ast))});
}

mlir::FailureOr<Element> c::convertElement(QualType type, const ASTContext &ast,
                                           mlir::MLIRContext *context,
                                           ErrorEmitter emitError) {
  Element element;
  element.type = TypeConverter{ast, mlir::Builder(context), emitError}.convert(
      type, "record");
  if (!element.type)
    return mlir::failure();
  element.spelling = type.getAsString(ast.getPrintingPolicy());
  element.clangType = type.getAsOpaquePtr();
  QualType canonical = type.getCanonicalType();
  if (canonical == ast.CharTy || canonical == ast.LongLongTy ||
      canonical == ast.UnsignedLongLongTy)
    element.cType = mlir::StringAttr::get(context, canonical.getAsString());
  return element;
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

/// Also knows that of `x[K]` for a `const int K`, which C calls variable.
static std::optional<int64_t> getLength(const ArrayType *array,
                                        const ASTContext &ast) {
  if (const auto *constant = dyn_cast_if_present<ConstantArrayType>(array))
    return constant->getSExtSize();
  const auto *variable = dyn_cast_if_present<VariableArrayType>(array);
  Expr::EvalResult length;
  if (variable && variable->getSizeExpr() &&
      variable->getSizeExpr()->EvaluateAsInt(length, ast))
    return length.Val.getInt().tryExtValue();
  return std::nullopt;
}

/// Whether the function only looks up `table`, with indices whose type has just
/// `length` values. It then ignores nothing that it could have read.
static bool coversItsIndices(const ParmVarDecl *table, int64_t length) {
  auto isTable = [&](const Stmt *statement) {
    const auto *reference = dyn_cast<DeclRefExpr>(statement);
    return reference && reference->getDecl() == table;
  };
  unsigned numUses = 0, numLookups = 0;
  walk(getCode(cast<Decl>(table->getDeclContext())),
       [&](const Stmt *statement) {
         numUses += isTable(statement);
         const auto *lookup = dyn_cast<ArraySubscriptExpr>(statement);
         if (!lookup || !isTable(lookup->getBase()->IgnoreParenImpCasts()))
           return;
         QualType index = lookup->getIdx()->IgnoreParenImpCasts()->getType();
         unsigned width = table->getASTContext().getIntWidth(index);
         numLookups += index->isUnsignedIntegerType() && width < 32 &&
                       length == int64_t{1} << width;
       });
  return numLookups > 0 && numLookups == numUses;
}

void c::readExtents(const ParmVarDecl *parameter, Operand &operand) {
  const ASTContext &ast = parameter->getASTContext();
  SmallVector<int64_t, 2> shape;
  for (QualType row = parameter->getType()->getPointeeType();
       const ArrayType *array = ast.getAsArrayType(row);
       row = array->getElementType()) {
    std::optional<int64_t> length = getLength(array, ast);
    if (!length)
      return;
    shape.push_back(*length);
  }
  const ArrayType *outer = ast.getAsArrayType(parameter->getOriginalType());
  if (std::optional<int64_t> length = getLength(outer, ast)) {
    shape.insert(shape.begin(), *length);
    uint64_t size = 1;
    for (int64_t axis : shape)
      size = llvm::SaturatingMultiply<uint64_t>(size, axis);
    operand.declaredSize = std::min<uint64_t>(size, INT64_MAX);
    // GNU C writes `x[0]` for an array of any length.
    operand.isOpenEnded =
        size == 0 || outer->getSizeModifier() == ArraySizeModifier::Static ||
        coversItsIndices(parameter, *length);
  }
  operand.declaredShape = shape;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

static void storeBits(const llvm::APInt &bits, size_t offset,
                      std::vector<char> &bytes) {
  unsigned size = llvm::divideCeil(bits.getBitWidth(), 8);
  bytes.resize(std::max(bytes.size(), offset + size));
  llvm::StoreIntToMemory(bits, reinterpret_cast<uint8_t *>(&bytes[offset]),
                         size);
}

mlir::LogicalResult c::storeValue(const APValue &value, QualType type,
                                  const ASTContext &ast, size_t offset,
                                  std::vector<char> &bytes) {
  switch (value.getKind()) {
  case APValue::Int:
    storeBits(value.getInt(), offset, bytes);
    return mlir::success();
  case APValue::Float:
    storeBits(value.getFloat().bitcastToAPInt(), offset, bytes);
    return mlir::success();
  case APValue::ComplexFloat:
    storeBits(value.getComplexFloatReal().bitcastToAPInt(), offset, bytes);
    storeBits(value.getComplexFloatImag().bitcastToAPInt(),
              offset + (getBytes(type, ast) / 2), bytes);
    return mlir::success();
  case APValue::Array: {
    // In C, the elements without an initialiser are zero.
    QualType element = ast.getAsArrayType(type)->getElementType();
    size_t stride = getBytes(element, ast);
    for (unsigned index : llvm::seq(value.getArrayInitializedElts()))
      if (failed(storeValue(value.getArrayInitializedElt(index), element, ast,
                            offset + (index * stride), bytes)))
        return mlir::failure();
    return mlir::success();
  }
  case APValue::Struct:
    for (const FieldDecl *field : type->getAsRecordDecl()->fields())
      if (failed(storeValue(value.getStructField(field->getFieldIndex()),
                            field->getType(), ast,
                            offset + getOffset(field, ast), bytes)))
        return mlir::failure();
    return mlir::success();
  default:
    return mlir::failure();
  }
}
