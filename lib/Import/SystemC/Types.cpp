//===- Types.cpp - C++ types on signals -----------------------------------===//

#include "Types.h"
#include "../C/Elements.h"
#include "forsyde/Import/C/Words.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/RecordLayout.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

/// Before version 5, GCC opened a pack of arguments with `I`, and not `J`.
/// Where no template's name precedes it, an `I` can mean nothing else.
static std::string modernize(StringRef name) {
  std::string text;
  for (bool isAfterName = false; !name.empty();) {
    size_t length = 1, digits = name.take_while(llvm::isDigit).size();
    if (digits != 0 && !name.take_front(digits).getAsInteger(10, length))
      length = digits + std::min(length, name.size());
    else if (name[0] == 'S')
      length =
          name.size() > 1 && llvm::isLower(name[1]) ? 2 : name.find('_') + 1;
    else if (name[0] == 'L' || name[0] == 'A')
      length = name.find(name[0] == 'L' ? 'E' : '_') + 1;
    length = std::max<size_t>(length, 1);
    text += name[0] == 'I' && !isAfterName ? "J" : name.take_front(length);
    isAfterName = digits != 0 || (name[0] == 'S' && !name.starts_with("Ss"));
    name = name.substr(length);
  }
  return text;
}

std::string systemc::demangleType(StringRef name) {
  std::unique_ptr<char, llvm::FreeDeleter> text(llvm::itaniumDemangle(name));
  if (!text)
    text.reset(llvm::itaniumDemangle(modernize(name)));
  std::string type = text ? text.get() : name.str();
  // The first comes from a model that was built with libc++.
  for (StringRef scope : {"__1::", "(anonymous namespace)::"})
    for (size_t at = 0; (at = type.find(scope, at)) != std::string::npos;)
      type.erase(at, scope.size());
  return type;
}

static const ClassTemplateSpecializationDecl *getInstance(QualType type) {
  return dyn_cast_if_present<ClassTemplateSpecializationDecl>(
      type->getAsCXXRecordDecl());
}

static TokenType::Kind getKind(QualType type) {
  if (type->isIntegralOrEnumerationType() || type->isRealFloatingType())
    return TokenType::Number;
  const auto *instance = getInstance(type);
  if (!instance)
    return TokenType::Other;
  if (!instance->isInStdNamespace())
    return instance->getQualifiedNameAsString() == "ForSyDe::abst_ext"
               ? TokenType::Optional
               : TokenType::Other;
  return llvm::StringSwitch<TokenType::Kind>(instance->getName())
      .Case("complex", TokenType::Complex)
      .Case("array", TokenType::Array)
      .Cases({"tuple", "pair"}, TokenType::Tuple)
      .Case("vector", TokenType::Vector)
      .Case("basic_string", TokenType::String)
      .Default(TokenType::Other);
}

namespace {
/// Finds the bytes' meaning in a type that is no more than its bytes.
struct Layout {
  /// Returns the element, and adds the axes of arrays to `shape`. Null if the
  /// type is not plain.
  mlir::Type flatten(QualType type, SmallVectorImpl<int64_t> &shape);
  mlir::Type convertRecord(QualType type);
  bool addFields(const CXXRecordDecl *record, int64_t offset, bool isTuple,
                 SmallVectorImpl<FieldAttr> &fields);

  const ASTContext &ast;
  mlir::Location loc;
  /// Of the last number that was met.
  mlir::StringAttr cType = {};
};
} // namespace

std::string systemc::spell(QualType type, const ASTContext &ast) {
  PrintingPolicy policy = ast.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return type.getCanonicalType().getAsString(policy);
}

bool Layout::addFields(const CXXRecordDecl *record, int64_t offset,
                       bool isTuple, SmallVectorImpl<FieldAttr> &fields) {
  if (record->isUnion() || record->isDynamicClass())
    return false;
  const ASTRecordLayout &layout = ast.getASTRecordLayout(record);
  for (const CXXBaseSpecifier &base : record->bases()) {
    const CXXRecordDecl *inner = base.getType()->getAsCXXRecordDecl();
    if (!addFields(inner,
                   offset + layout.getBaseClassOffset(inner).getQuantity(),
                   isTuple, fields))
      return false;
  }
  for (const FieldDecl *field : record->fields()) {
    SmallVector<int64_t> shape;
    mlir::Type type = flatten(field->getType(), shape);
    if (!type || field->isBitField() || field->getName().empty())
      return false;
    if (!shape.empty())
      type = mlir::RankedTensorType::get(shape, type);
    // A tuple keeps each item in a base class that has its number.
    std::string name = field->getName().str();
    if (isTuple)
      name = "item" + toString(cast<ClassTemplateSpecializationDecl>(record)
                                   ->getTemplateArgs()[0]
                                   .getAsIntegral(),
                               10);
    if (llvm::any_of(fields,
                     [&](FieldAttr it) { return it.getName() == name; }))
      return false;
    fields.push_back(FieldAttr::get(
        loc.getContext(), name, type,
        offset + static_cast<int64_t>(ast.getFieldOffset(field) / 8)));
  }
  return true;
}

mlir::Type Layout::convertRecord(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  bool isTuple =
      getKind(type) == TokenType::Tuple && record->getName() == "tuple";
  SmallVector<FieldAttr> fields;
  if (!record->hasTrivialDestructor() || !record->hasTrivialCopyConstructor() ||
      !addFields(record, 0, isTuple, fields) || fields.empty())
    return nullptr;
  if (isTuple)
    llvm::sort(fields, [](FieldAttr a, FieldAttr b) {
      return a.getName().compare_numeric(b.getName()) < 0;
    });

  // `std::tuple<int, float>` becomes `tuple_int_float`.
  std::string name, spelling = spell(type, ast);
  for (StringRef word : getWords(spelling))
    if (!StringRef(word.end()).starts_with("::"))
      name += (name.empty() ? "" : "_") + word.str();
  cType = nullptr;
  return forsyde::RecordType::get(
      loc.getContext(), mlir::StringAttr::get(loc.getContext(), name),
      ast.getTypeSizeInChars(type).getQuantity(),
      ast.getTypeAlignInChars(type).getQuantity(), fields);
}

mlir::Type Layout::flatten(QualType type, SmallVectorImpl<int64_t> &shape) {
  type = type.getCanonicalType().getUnqualifiedType();
  TokenType::Kind kind = getKind(type);
  if (const auto *array = ast.getAsConstantArrayType(type)) {
    shape.push_back(array->getSExtSize());
    return shape.back() ? flatten(array->getElementType(), shape) : nullptr;
  }
  if (kind == TokenType::Array || kind == TokenType::Complex)
    return flatten(getInstance(type)->field_begin()->getType(), shape);
  if (type->isRecordType())
    return convertRecord(type);
  if (kind != TokenType::Number && !type->isComplexType())
    return nullptr;
  if (const EnumDecl *enumeration = type->getAsEnumDecl())
    type = enumeration->getIntegerType();
  // A number that no signal can carry is kept like any other object.
  mlir::FailureOr<c::Element> element =
      c::convertElement(type, ast, loc.getContext(), [&] {
        mlir::InFlightDiagnostic unheard = mlir::emitError(loc);
        unheard.abandon();
        return unheard;
      });
  if (failed(element))
    return nullptr;
  cType = element->cType;
  return element->type;
}

TokenType systemc::describeType(QualType type, const ASTContext &ast,
                                mlir::Location loc) {
  TokenType result;
  result.kind = getKind(type);
  result.spelling = spell(type, ast);
  result.clangType = type.getAsOpaquePtr();
  result.isEnumeration = type->isEnumeralType();
  if (const CXXRecordDecl *record = type->getAsCXXRecordDecl())
    result.isEmpty = record->isEmpty();
  if (result.kind == TokenType::Array)
    result.length =
        getInstance(type)->getTemplateArgs()[1].getAsIntegral().getExtValue();
  if (result.kind == TokenType::Tuple) {
    const TemplateArgument &first = getInstance(type)->getTemplateArgs()[0];
    result.length =
        first.getKind() == TemplateArgument::Pack ? first.pack_size() : 2;
  }
  Layout layout{ast, loc};
  result.element = layout.flatten(type, result.shape);
  result.cType = layout.cType;
  for (int64_t axis : result.shape)
    result.size *= axis;
  return result;
}

static void markData(mlir::Type element, int64_t count, int64_t offset,
                     llvm::BitVector &bytes) {
  int64_t stride = getElementBytes(element);
  auto record = dyn_cast<forsyde::RecordType>(element);
  if (!record && !element.isF80()) {
    bytes.set(offset, offset + (count * stride));
    return;
  }
  for (; count != 0; --count, offset += stride) {
    if (!record) {
      bytes.set(offset, offset + (element.getIntOrFloatBitWidth() / 8));
      continue;
    }
    for (FieldAttr field : record.getFields()) {
      auto array = dyn_cast<mlir::RankedTensorType>(field.getFieldType());
      markData(array ? array.getElementType() : field.getFieldType(),
               array ? array.getNumElements() : 1, offset + field.getOffset(),
               bytes);
    }
  }
}

llvm::BitVector systemc::getDataBytes(Tokens tokens) {
  SignalType signal = tokens.type->getSignal(tokens.count);
  llvm::BitVector bytes(signal.getTokenBytes());
  markData(signal.getElementType(), signal.getSize(), 0, bytes);
  return bytes;
}
