//===- Expression.cpp - Scalar ops as expressions of C --------------------===//

#include "Expression.h"

#include "forsyde/Math/Functions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::source;
using llvm::formatv;

static constexpr StringLiteral kMin =
    "FORSYDE_HELPER int64_t forsyde_min(int64_t a, int64_t b) "
    "{ return a < b ? a : b; }\n";
static constexpr StringLiteral kMax =
    "FORSYDE_HELPER int64_t forsyde_max(int64_t a, int64_t b) "
    "{ return a > b ? a : b; }\n";
static constexpr StringLiteral kCountBits =
    R"(FORSYDE_HELPER int forsyde_ctpop(uint64_t x) {
  int count = 0;
  for (; x; x &= x - 1)
    ++count;
  return count;
}
FORSYDE_HELPER int forsyde_bit_width(uint64_t x) {
  int count = 0;
  for (; x; x >>= 1)
    ++count;
  return count;
}
)";

//===----------------------------------------------------------------------===//
// Types and literals
//===----------------------------------------------------------------------===//

static unsigned getWidth(Type type) {
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
}

std::string source::spellType(Type type) {
  if (type.isInteger(1))
    return "bool";
  if (type.isIntOrIndex() && getWidth(type) <= 64)
    return formatv("int{0}_t",
                   llvm::PowerOf2Ceil(std::max(getWidth(type), 8U)));
  if (auto vector = dyn_cast<VectorType>(type);
      vector && vector.getNumElements() <= 4) {
    Type element = vector.getElementType();
    StringRef name = element.isF32()         ? "float"
                     : element.isF64()       ? "double"
                     : element.isInteger(32) ? "int"
                     : element.isInteger(64) ? "longlong"
                                             : "";
    return name.empty() ? "" : (name + Twine(vector.getNumElements())).str();
  }
  if (type.isF16())
    return "_Float16";
  if (type.isF80())
    return "long double";
  return type.isF32() ? "float" : type.isF64() ? "double" : "";
}

std::string source::spellElement(Type element) {
  return (element.isUnsignedInteger() ? "u" : "") + spellType(element);
}

Expression source::makeLiteral(int64_t value) {
  if (value == INT64_MIN)
    return {"INT64_MIN"};
  return {std::to_string(value), value < 0 ? Binding::Unary : Binding::Primary,
          Expression::Narrow};
}

Expression source::makeLiteral(TypedAttr value) {
  Type type = value.getType();
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    APInt bits = integer.getValue();
    if (type.isInteger(1))
      return {bits.isZero() ? "false" : "true"};
    return type.isUnsignedInteger()
               ? Expression{std::to_string(bits.getZExtValue()) + "u"}
               : makeLiteral(bits.getSExtValue());
  }
  APFloat number = cast<FloatAttr>(value).getValue();
  if (!number.isFinite())
    return makeCast(spellType(type),
                    {formatv("{0}{1}", number.isNegative() ? "-" : "",
                             number.isNaN() ? "NAN" : "INFINITY")});
  if (type.isF16())
    return makeCast(spellType(type), makeLiteral(FloatAttr::get(
                                         Float32Type::get(type.getContext()),
                                         number.convertToFloat())));
  // The shortest digits that read back as the same number.
  std::array<char, 64> digits{};
  if (type.isF32())
    std::to_chars(digits.begin(), digits.end(), number.convertToFloat());
  else if (type.isF64())
    std::to_chars(digits.begin(), digits.end(), number.convertToDouble());
  else
    number.convertToHexString(digits.data(), 0, false,
                              APFloat::rmNearestTiesToEven);
  std::string text = digits.data();
  if (text.find_first_of(".ep") == std::string::npos)
    text += ".0";
  return {text + (type.isF32()   ? "f"
                  : type.isF64() ? ""
                                 : "L"),
          number.isNegative() ? Binding::Unary : Binding::Primary};
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

Expression source::makeCast(StringRef type, const Expression &operand) {
  return {formatv("({0}){1}", type, operand.within(Binding::Unary)),
          Binding::Unary};
}

static Expression makeUnary(StringRef symbol, const Expression &operand) {
  return {symbol.str() + operand.within(Binding::Primary), Binding::Unary};
}

/// Has all the parentheses that compilers like to suggest.
Expression source::makeBinary(const Expression &lhs, StringRef symbol,
                              const Expression &rhs) {
  using Bindings = std::array<Binding, 3>;
  auto [result, left, right] =
      llvm::StringSwitch<Bindings>(symbol)
          .Cases({"*", "/", "%"},
                 {Binding::Product, Binding::Product, Binding::Unary})
          .Cases({"+", "-"}, {Binding::Sum, Binding::Sum, Binding::Product})
          .Cases({"==", "!=", "<", "<=", ">", ">="},
                 {Binding::Comparison, Binding::Sum, Binding::Sum})
          .Case("&&", {Binding::And, Binding::And, Binding::And})
          .Case("||",
                {Binding::Loose, Binding::Comparison, Binding::Comparison})
          .Default({Binding::Loose, Binding::Unary, Binding::Unary});
  return {formatv("{0} {1} {2}", lhs.within(left), symbol, rhs.within(right)),
          result};
}

static Expression makeChoice(const Expression &condition, const Expression &yes,
                             const Expression &no) {
  return {formatv("{0} ? {1} : {2}", condition.within(Binding::And),
                  yes.within(Binding::And), no.within(Binding::And)),
          Binding::Loose,
          yes.form == Expression::Narrow && no.form == Expression::Narrow
              ? Expression::Narrow
              : Expression::Exact};
}

static Expression makeCall(const Twine &callee, ArrayRef<Expression> operands) {
  auto texts = llvm::map_range(operands, [](auto &each) { return each.text; });
  return {(callee + "(" + llvm::join(texts, ", ") + ")").str()};
}

static bool isNumeral(const Expression &operand) {
  return llvm::all_of(operand.text, llvm::isDigit);
}

Expression source::asSigned(const Expression &operand, Type type) {
  return operand.form == Expression::Unsigned
             ? makeCast(spellType(type), operand)
             : operand;
}

/// The value as a number with a sign, in which `true` is -1.
static Expression asNumber(const Expression &operand, Type type) {
  return type.isInteger(1) ? makeUnary("-", makeCast("int", operand))
                           : asSigned(operand, type);
}

/// The value zero-extended to `uint32_t` or `uint64_t`.
static Expression asUnsigned(const Expression &operand, Type type) {
  unsigned width = getWidth(type);
  if (operand.form == Expression::Unsigned)
    return operand;
  if (isNumeral(operand))
    return {operand.text + (width > 32 ? "ull" : "u")};
  Expression wide = makeCast(width > 32 ? "uint64_t" : "uint32_t", operand);
  if (width == 1 || width == 32 || width == 64)
    return wide;
  return makeBinary(
      wide, "&", {formatv("{0:x}u", llvm::maskTrailingOnes<uint64_t>(width))});
}

/// The low bits of any integer, as a value of `type`.
static Expression truncate(const Expression &bits, Type type) {
  unsigned width = getWidth(type);
  if (width == 1)
    return makeBinary(makeBinary(bits, "&", {"1"}), "!=", {"0"});
  if (width >= 8 && llvm::isPowerOf2_32(width))
    return makeCast(spellType(type), bits);
  Expression excess = makeLiteral(64 - width);
  Expression high = makeBinary(makeCast("uint64_t", bits), "<<", excess);
  return makeCast(spellType(type),
                  makeBinary(makeCast("int64_t", high), ">>", excess));
}

/// A result of arithmetic on what `asUnsigned` gives.
static Expression fromUnsigned(Expression bits, Type type) {
  if (getWidth(type) != 32 && getWidth(type) != 64)
    return truncate(bits, type);
  bits.form = Expression::Unsigned;
  return bits;
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

/// The op's name in `arith` or `math`.
static StringRef getOperationName(Operation *op) {
  StringRef name = op->getName().stripDialect();
  if (!isa<LLVM::LLVMDialect>(op->getDialect()))
    return name;
  static constexpr std::pair<StringRef, StringRef> kNames[] = {
      {"add", "addi"},       {"and", "andi"},       {"ashr", "shrsi"},
      {"fadd", "addf"},      {"fcmp", "cmpf"},      {"fdiv", "divf"},
      {"fmul", "mulf"},      {"fneg", "negf"},      {"fpext", "extf"},
      {"fptrunc", "truncf"}, {"frem", "remf"},      {"fsub", "subf"},
      {"icmp", "cmpi"},      {"lshr", "shrui"},     {"maxnum", "maxnumf"},
      {"mul", "muli"},       {"minnum", "minnumf"}, {"or", "ori"},
      {"sdiv", "divsi"},     {"sext", "extsi"},     {"shl", "shli"},
      {"smax", "maxsi"},     {"smin", "minsi"},     {"srem", "remsi"},
      {"sub", "subi"},       {"trunc", "trunci"},   {"udiv", "divui"},
      {"umax", "maxui"},     {"umin", "minui"},     {"urem", "remui"},
      {"xor", "xori"},       {"zext", "extui"},     {"intr.trunc", "trunc"}};
  for (StringRef spelling : {name, name.drop_front(name.find('.') + 1)})
    for (auto [inLLVM, inArith] : kNames)
      if (spelling == inLLVM)
        return inArith;
  return name.drop_front(name.find('.') + 1);
}

static StringRef getPredicate(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return stringifyEnum(compare.getPredicate());
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return stringifyEnum(compare.getPredicate());
  if (auto compare = dyn_cast<LLVM::ICmpOp>(op))
    return stringifyEnum(compare.getPredicate());
  return stringifyEnum(cast<LLVM::FCmpOp>(op).getPredicate());
}

static StringRef getRelation(StringRef predicate) {
  return llvm::StringSwitch<StringRef>(predicate.take_back(2))
      .Case("eq", "==")
      .Case("ne", "!=")
      .Case("lt", "<")
      .Case("le", "<=")
      .Case("gt", ">")
      .Default(">=");
}

static Expression compareFloats(StringRef predicate, const Expression &a,
                                const Expression &b) {
  if (predicate.ends_with("true") || predicate.ends_with("false"))
    return {formatv("((void){0}, (void){1}, {2})", a.within(Binding::Unary),
                    b.within(Binding::Unary), predicate.ltrim('_'))};
  if (predicate == "ord")
    return makeBinary(makeBinary(a, "==", a), "&&", makeBinary(b, "==", b));
  if (predicate == "one")
    return makeBinary(makeBinary(a, "<", b), "||", makeBinary(a, ">", b));
  if (predicate == "une" || predicate.starts_with("o"))
    return makeBinary(a, getRelation(predicate), b);
  StringRef opposite = llvm::StringSwitch<StringRef>(predicate)
                           .Case("ueq", "one")
                           .Case("ult", "oge")
                           .Case("ule", "ogt")
                           .Case("ugt", "ole")
                           .Case("uge", "olt")
                           .Default("ord");
  return makeUnary("!", compareFloats(opposite, a, b));
}

static std::optional<Expression> translateFloatOp(Operation *op, StringRef name,
                                                  ArrayRef<Expression> operands,
                                                  const Setting &setting) {
  Type type = op->getOperand(0).getType();
  Type resultType = op->getResult(0).getType();
  const Expression &a = operands.front(), &b = operands.back();
  StringRef suffix = type.isF32() ? "f" : type.isF64() ? "" : "l";
  StringRef symbol = llvm::StringSwitch<StringRef>(name)
                         .Case("addf", "+")
                         .Case("subf", "-")
                         .Case("mulf", "*")
                         .Case("divf", "/")
                         .Default("");
  if (setting.mayFuse && (symbol == "*" || symbol == "/"))
    return makeCall(setting.helpers.addReal(symbol.front(), spellType(type)),
                    operands);
  if (!symbol.empty())
    return makeBinary(a, symbol, b);
  if (name == "negf")
    return makeUnary("-", a);
  if (name == "cmpf")
    return compareFloats(getPredicate(op), a, b);
  if (name == "extf" || name == "truncf")
    return makeCast(spellType(resultType), a);
  if (name == "fptosi" || name == "fptoui")
    return truncate(makeCast(name == "fptosi" ? "int64_t" : "uint64_t", a),
                    resultType);
  if (name == "isnan" || name == "isfinite")
    return makeCast("bool", makeCall(name, a));
  if (name == "rsqrt" && suffix == "l")
    return makeBinary({"1"}, "/", makeCall("sqrt" + suffix, a));
  if (name == "maximumf" || name == "minimumf") {
    // A NaN wins, and -0 is less than 0.
    bool isMax = name == "maximumf";
    Expression takesFirst =
        makeBinary(makeBinary(makeBinary(a, "!=", a), "||",
                              makeBinary(a, isMax ? ">" : "<", b)),
                   "||",
                   makeBinary(makeBinary(a, "==", b), "&&",
                              makeCall("signbit", isMax ? b : a)));
    return makeChoice(takesFirst, a, b);
  }
  name = llvm::StringSwitch<StringRef>(name)
             .Case("absf", "fabs")
             .Case("maxnumf", "fmax")
             .Case("minnumf", "fmin")
             .Case("powf", "pow")
             .Case("remf", "fmod")
             .Case("roundeven", "rint")
             .Default(name);
  if (!lookupMathFunction(name))
    return std::nullopt;
  return makeCall(setting.helpers.addMath((name + suffix).str()), operands);
}

namespace {
/// Translates an op on one or two integers.
struct IntegerOp {
  std::optional<Expression> translate();
  std::optional<Expression> convert();
  std::optional<Expression> countBits();
  Expression applySigned(StringRef symbol) const;
  Expression applyUnsigned(StringRef symbol) const {
    return makeBinary(asUnsigned(a, type), symbol, asUnsigned(b, type));
  }
  Expression addOrMultiply(StringRef symbol) const;
  Expression divide(StringRef symbol, bool isSigned) const;
  Expression divideRounding(bool isUp) const;

  Operation *op;
  StringRef name;
  Expression a, b;
  bool isInKernel;
  c::Helpers &helpers;
  Type type = op->getOperand(0).getType();
  Type resultType = op->getResult(0).getType();
};
} // namespace

Expression IntegerOp::applySigned(StringRef symbol) const {
  Expression lhs = asNumber(a, type);
  if (a.form == Expression::Narrow &&
      (b.form == Expression::Narrow || symbol == ">>"))
    lhs = makeCast(spellType(type), a);
  Expression result = makeBinary(lhs, symbol, asNumber(b, type));
  return type.isInteger(1) && result.binding != Binding::Comparison
             ? truncate(result, type)
             : result;
}

Expression IntegerOp::addOrMultiply(StringRef symbol) const {
  auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  if (!(isInKernel && (type.isIndex() || (flags && flags.hasNoSignedWrap()))))
    return fromUnsigned(applyUnsigned(symbol), type);
  IntegerOp plain = *this;
  if (symbol == "+" && b.text[0] == '-' && isNumeral({b.text.substr(1)})) {
    plain.b = {b.text.substr(1), Binding::Primary, Expression::Narrow};
    symbol = "-";
  }
  return plain.applySigned(symbol);
}

/// The quotient or the remainder. Without a sign, it is as from `asUnsigned`.
Expression IntegerOp::divide(StringRef symbol, bool isSigned) const {
  APInt divisor;
  if (isInKernel || (matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) &&
                     !divisor.isZero() && !(isSigned && divisor.isAllOnes())))
    return isSigned ? applySigned(symbol) : applyUnsigned(symbol);
  unsigned width = getWidth(type);
  StringRef wide = width > 32 ? "uint64_t" : "uint32_t";
  std::string helper =
      helpers.addInteger(symbol.front(), wide.drop_front(isSigned), wide);
  if (!isSigned)
    return makeCall(helper, {asUnsigned(a, type), asUnsigned(b, type)});
  Expression call = makeCall(helper, {asNumber(a, type), asNumber(b, type)});
  return width == 32 || width == 64 ? call : truncate(call, type);
}

Expression IntegerOp::divideRounding(bool isUp) const {
  Expression zero = {"0"};
  Expression isInexact = makeBinary(divide("%", true), "!=", zero);
  Expression signs =
      makeBinary(makeBinary(asNumber(a, type), "<", zero),
                 isUp ? "==" : "!=", makeBinary(asNumber(b, type), "<", zero));
  return makeBinary(divide("/", true), isUp ? "+" : "-",
                    makeBinary(isInexact, "&&", signs));
}

std::optional<Expression> IntegerOp::convert() {
  bool isUnsigned = name.ends_with("ui") || name == "uitofp";
  if (name == "sitofp" || name == "uitofp")
    return makeCast(spellType(resultType),
                    isUnsigned ? asUnsigned(a, type) : asNumber(a, type));
  if (!name.starts_with("index_cast") && !name.starts_with("ext") &&
      name != "trunci")
    return std::nullopt;
  if (getWidth(resultType) == getWidth(type))
    return a;
  if (getWidth(resultType) < getWidth(type))
    return truncate(a, resultType);
  if (isUnsigned && !type.isInteger(1))
    a = asUnsigned(a, type);
  return makeCast(spellType(resultType), isUnsigned ? a : asNumber(a, type));
}

std::optional<Expression> IntegerOp::countBits() {
  if (name != "ctpop" && name != "ctlz" && name != "cttz")
    return std::nullopt;
  helpers.definitions.insert(kCountBits.str());
  Expression bits = asUnsigned(a, type);
  Expression width = makeLiteral(getWidth(type));
  if (name == "ctpop")
    return truncate(makeCall("forsyde_ctpop", bits), type);
  if (name == "ctlz")
    return truncate(makeBinary(width, "-", makeCall("forsyde_bit_width", bits)),
                    type);
  Expression below =
      makeBinary(makeUnary("~", bits), "&", makeBinary(bits, "-", {"1"}));
  return truncate(makeChoice(bits, makeCall("forsyde_ctpop", below), width),
                  type);
}

std::optional<Expression> IntegerOp::translate() {
  StringRef symbol = llvm::StringSwitch<StringRef>(name)
                         .Case("addi", "+")
                         .Case("subi", "-")
                         .Case("muli", "*")
                         .Case("andi", type.isInteger(1) ? "&&" : "&")
                         .Case("ori", type.isInteger(1) ? "||" : "|")
                         .Case("xori", type.isInteger(1) ? "!=" : "^")
                         .Case("shli", "<<")
                         .StartsWith("shr", ">>")
                         .StartsWith("div", "/")
                         .StartsWith("rem", "%")
                         .Default("");
  if (name == "xori" && (b.text == "true" || b.text == "-1"))
    return makeUnary(type.isInteger(1) ? "!" : "~", asSigned(a, type));
  if (symbol == "+" || symbol == "-" || symbol == "*")
    return addOrMultiply(symbol);
  if (symbol == "/" || symbol == "%") {
    // A kernel divides no negative index.
    if (name.ends_with("si") || (isInKernel && type.isIndex()))
      return divide(symbol, /*isSigned=*/true);
    return fromUnsigned(divide(symbol, /*isSigned=*/false), type);
  }
  if (!symbol.empty() && (name.ends_with("ui") || name == "shli"))
    return fromUnsigned(applyUnsigned(symbol), type);
  if (!symbol.empty())
    return type.isInteger(1) && !name.ends_with("si") ? makeBinary(a, symbol, b)
                                                      : applySigned(symbol);
  if (name == "cmpi") {
    StringRef predicate = getPredicate(op);
    return predicate.starts_with("u") ? applyUnsigned(getRelation(predicate))
                                      : applySigned(getRelation(predicate));
  }
  if (name.starts_with("min") || name.starts_with("max")) {
    bool isMin = name.starts_with("min");
    Expression x = asSigned(a, type), y = asSigned(b, type);
    StringRef relation = isMin ? "<" : ">";
    if (name.ends_with("ui") || getWidth(type) != 64)
      return makeChoice(name.ends_with("ui") ? applyUnsigned(relation)
                                             : applySigned(relation),
                        x, y);
    helpers.definitions.insert((isMin ? kMin : kMax).str());
    return makeCall("forsyde_" + name.take_front(3), {x, y});
  }
  if (name == "ceildivsi" || name == "floordivsi")
    return truncate(divideRounding(name == "ceildivsi"), type);
  if (name == "ceildivui")
    return fromUnsigned(makeBinary(divide("/", false), "+",
                                   makeBinary(divide("%", false), "!=", {"0"})),
                        type);
  if (name == "absi" || name == "abs")
    return makeChoice(
        makeBinary(asNumber(a, type), "<", {"0"}),
        truncate(makeBinary({"0"}, "-", asUnsigned(a, type)), type),
        asSigned(a, type));
  if (std::optional<Expression> count = countBits())
    return count;
  return convert();
}

/// The sum and its carry, or both halves of the product.
static SmallVector<Expression, 1> translateExtended(const IntegerOp &op) {
  Type type = op.type;
  if (op.name == "addui_extended") {
    Expression sum = fromUnsigned(op.applyUnsigned("+"), type);
    return {sum,
            makeBinary(asUnsigned(sum, type), "<", asUnsigned(op.a, type))};
  }
  auto widen = [&](const Expression &factor) {
    return makeCast("unsigned __int128", op.name == "mului_extended"
                                             ? asUnsigned(factor, type)
                                             : asNumber(factor, type));
  };
  Expression product = makeBinary(widen(op.a), "*", widen(op.b));
  return {
      truncate(product, type),
      truncate(makeBinary(product, ">>", makeLiteral(getWidth(type))), type)};
}

SmallVector<Expression, 1>
source::translateScalarOp(Operation *op, ArrayRef<Expression> operands,
                          const Setting &setting) {
  if (operands.empty() || op->getNumResults() == 0 ||
      spellType(op->getResult(0).getType()).empty())
    return {};
  StringRef name = getOperationName(op);
  Type type = op->getOperand(0).getType();
  if (name == "select") {
    type = op->getResult(0).getType();
    return {makeChoice(operands[0], asSigned(operands[1], type),
                       asSigned(operands[2], type))};
  }
  if (name == "freeze")
    return {operands[0]};
  std::optional<Expression> result;
  if (isa<FloatType>(type)) {
    if (name == "sincos" && op->getNumResults() == 2)
      return {*translateFloatOp(op, "sin", operands, setting),
              *translateFloatOp(op, "cos", operands, setting)};
    result = translateFloatOp(op, name, operands, setting);
  } else if (type.isIntOrIndex()) {
    IntegerOp integerOp = {op,
                           name,
                           operands.front(),
                           operands.back(),
                           setting.isInKernel,
                           setting.helpers};
    if (name.ends_with("_extended"))
      return translateExtended(integerOp);
    result = integerOp.translate();
  }
  if (!result)
    return {};
  return {*result};
}
