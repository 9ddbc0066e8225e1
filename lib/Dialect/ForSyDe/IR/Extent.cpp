//===- Extent.cpp - Counts that may depend on dynamic sizes ---------------===//

#include "forsyde/Dialect/ForSyDe/IR/Extent.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <numeric>

using namespace mlir;
using namespace forsyde;

using Atom = Extent::Atom;
using Term = Extent::Term;

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

StringRef Atom::getName() const { return cast<StringAttr>(parts[0]); }

int64_t Atom::getUsual() const { return cast<IntegerAttr>(parts[1]).getInt(); }

Atom::operator Extent() const {
  return Extent(std::vector<Term>{{1, {*this}}});
}

Extent Atom::getOperand(unsigned position) const {
  auto pair = cast<ArrayAttr>(parts[position]);
  Extent extent = cast<IntegerAttr>(pair[0]).getInt();
  if (pair.size() > 1)
    extent.terms = cast<ArrayAttr>(pair[1]);
  return extent;
}

/// Higher degrees come first. Multiplying by a term keeps this order, which
/// long division needs.
static bool precedes(const Term &lhs, const Term &rhs) {
  return lhs.atoms.size() != rhs.atoms.size()
             ? lhs.atoms.size() > rhs.atoms.size()
             : lhs.atoms < rhs.atoms;
}

Extent::Extent(std::vector<Term> unsorted) {
  for (Term &term : unsorted)
    llvm::sort(term.atoms);
  llvm::sort(unsorted, precedes);
  SmallVector<Attribute> sum;
  for (ArrayRef<Term> rest = unsorted; !rest.empty();) {
    ArrayRef<Atom> atoms = rest.front().atoms;
    int64_t factor = 0;
    for (; !rest.empty() && ArrayRef(rest.front().atoms) == atoms;
         rest = rest.drop_front())
      factor += rest.front().factor;
    if (atoms.empty())
      number = factor;
    if (atoms.empty() || factor == 0)
      continue;
    Builder b(atoms.front().parts.getContext());
    SmallVector<Attribute> product = {b.getI64IntegerAttr(factor)};
    for (Atom atom : atoms)
      product.push_back(atom.parts);
    sum.push_back(b.getArrayAttr(product));
  }
  if (!sum.empty())
    terms = ArrayAttr::get(sum.front().getContext(), sum);
}

Extent Extent::getSize(StringAttr name, int64_t usual) {
  Builder b(name.getContext());
  Atom atom(b.getArrayAttr({name, b.getI64IntegerAttr(usual)}));
  return atom;
}

std::vector<Term> Extent::getTerms() const {
  std::vector<Term> all;
  if (!terms)
    return all;
  for (auto product : terms.getAsRange<ArrayAttr>()) {
    all.push_back({cast<IntegerAttr>(product[0]).getInt(), {}});
    for (Attribute parts : llvm::drop_begin(product))
      all.back().atoms.push_back(Atom(cast<ArrayAttr>(parts)));
  }
  return all;
}

std::vector<Term> Extent::getAllTerms() const {
  std::vector<Term> all = getTerms();
  if (number != 0)
    all.push_back({number, {}});
  return all;
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Extent Extent::add(Extent lhs, Extent rhs) {
  std::vector<Term> sum = lhs.getAllTerms();
  llvm::append_range(sum, rhs.getAllTerms());
  return Extent(std::move(sum));
}

Extent Extent::multiply(Extent lhs, Extent rhs) {
  std::vector<Term> sum;
  for (const Term &left : lhs.getAllTerms())
    for (Term product : rhs.getAllTerms()) {
      product.factor *= left.factor;
      product.atoms.append(left.atoms);
      sum.push_back(product);
    }
  return Extent(std::move(sum));
}

std::optional<Extent> Extent::divideExactly(Extent lhs, Extent rhs) {
  Term divisor = rhs.getAllTerms().front();
  Extent quotient;
  while (lhs != 0) {
    Term first = lhs.getAllTerms().front();
    if (first.factor % divisor.factor != 0 ||
        !llvm::includes(first.atoms, divisor.atoms))
      return std::nullopt;
    Term step{first.factor / divisor.factor, {}};
    std::set_difference(first.atoms.begin(), first.atoms.end(),
                        divisor.atoms.begin(), divisor.atoms.end(),
                        std::back_inserter(step.atoms));
    Extent part(std::vector<Term>{step});
    quotient += part;
    lhs -= part * rhs;
  }
  return quotient;
}

Extent Extent::divide(Extent lhs, Extent rhs) {
  if (std::optional<Extent> exact = divideExactly(lhs, rhs))
    return *exact;
  // Halving twice, as a pyramid does, is taking a quarter.
  if (std::vector<Term> terms = lhs.getTerms();
      rhs.isConstant() && terms.size() == 1 && terms[0].factor == 1 &&
      terms[0].atoms.size() == 1 && lhs.number >= 0)
    if (Atom inner = terms[0].atoms[0]; !inner.isSize())
      return (inner.getDividend() + (lhs.number * inner.getDivisor())) /
             (inner.getDivisor() * rhs);
  Builder b((lhs.terms ? lhs : rhs).terms.getContext());
  auto pack = [&](Extent operand) {
    SmallVector<Attribute> pair = {b.getI64IntegerAttr(operand.number)};
    if (operand.terms)
      pair.push_back(operand.terms);
    return b.getArrayAttr(pair);
  };
  Atom atom(b.getArrayAttr(
      {b.getStringAttr("(" + lhs.str() + ")/(" + rhs.str() + ")"),
       b.getI64IntegerAttr(lhs.getUsual() /
                           std::max<int64_t>(rhs.getUsual(), 1)),
       pack(lhs), pack(rhs)}));
  return atom;
}

bool Extent::isMultipleOf(Extent divisor) const {
  if (divisor == 0)
    return *this == 0;
  if (divisor.isConstant())
    return getDivisor() % divisor.number == 0;
  return divideExactly(*this, divisor).has_value();
}

int64_t Extent::getDivisor() const {
  int64_t divisor = std::abs(number);
  if (terms)
    for (const Term &term : getTerms())
      divisor = std::gcd(divisor, term.factor);
  return divisor;
}

/// Sums the terms, with `getValue` for each atom. It saturates.
static int64_t evaluate(Extent extent, function_ref<int64_t(Atom)> getValue) {
  auto wrap = [](int64_t value) { return APInt(64, value, /*isSigned=*/true); };
  APInt sum = wrap(extent.getConstantTerm());
  for (const Term &term : extent.getTerms()) {
    APInt product = wrap(term.factor);
    for (Atom atom : term.atoms)
      product = product.smul_sat(wrap(getValue(atom)));
    sum = sum.sadd_sat(product);
  }
  return sum.getSExtValue();
}

int64_t Extent::computeUsual() const {
  return evaluate(*this, std::mem_fn(&Atom::getUsual));
}

std::optional<int64_t> Extent::getLeast() const {
  if (!terms)
    return number;
  if (llvm::any_of(getTerms(), [](auto &term) { return term.factor < 0; }))
    return std::nullopt;
  return evaluate(*this, [](Atom atom) -> int64_t {
    if (atom.isSize() || !atom.getDivisor().isConstant())
      return atom.isSize();
    return std::max<int64_t>(atom.getDividend().getLeast().value_or(0), 0) /
           atom.getDivisor().number;
  });
}

void Extent::reportNotConstant() const {
  llvm::reportFatalInternalError("the extent " + Twine(str()) +
                                 " is not constant");
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

/// Spells the sum, with `spell` for each atom.
static std::string spellSum(Extent extent,
                            function_ref<std::string(Atom)> spell) {
  std::vector<Term> all = extent.getTerms();
  if (all.empty() || extent.getConstantTerm() != 0)
    all.push_back({extent.getConstantTerm(), {}});
  std::string text;
  for (auto [factor, atoms] : all) {
    if (!text.empty()) {
      text += factor < 0 ? " - " : " + ";
      factor = std::abs(factor);
    }
    SmallVector<std::string> product = llvm::map_to_vector(atoms, spell);
    if (factor != 1 || atoms.empty())
      product.insert(product.begin(), std::to_string(factor));
    text += llvm::join(product, " * ");
  }
  return text;
}

static std::string spellQuotient(Atom atom,
                                 function_ref<std::string(Extent)> spell) {
  auto enclose = [&](Extent operand) {
    std::string text = spell(operand);
    return StringRef(text).contains(' ') ? "(" + text + ")" : text;
  };
  return "(" + enclose(atom.getDividend()) + " / " +
         enclose(atom.getDivisor()) + ")";
}

std::string Extent::str(function_ref<std::string(Atom)> spell) const {
  return spellSum(*this, [&](Atom atom) {
    if (atom.isSize())
      return spell ? spell(atom) : atom.getName().str();
    return spellQuotient(atom, [&](Extent part) { return part.str(spell); });
  });
}

std::string Extent::strWithUsual() const {
  return str([](Atom size) {
    return (size.getName() + ":" + Twine(size.getUsual())).str();
  });
}

AsmPrinter &forsyde::operator<<(AsmPrinter &printer, Extent extent) {
  printer.getStream() << extent.strWithUsual();
  return printer;
}

raw_ostream &forsyde::operator<<(raw_ostream &os, Extent extent) {
  return os << extent.str();
}

Diagnostic &forsyde::operator<<(Diagnostic &diagnostic, Extent extent) {
  return diagnostic << extent.str();
}

static ParseResult parseFactor(AsmParser &parser, Extent &factor) {
  SMLoc loc = parser.getCurrentLocation();
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseExtent(parser, factor) || parser.parseRParen());
  StringRef name;
  int64_t number = 0;
  if ((succeeded(parser.parseOptionalKeyword(&name)) && parser.parseColon()) ||
      parser.parseInteger(number))
    return failure();
  if (name.empty()) {
    factor = number;
    return success();
  }
  if (number < 1 || number > kMaxDynamicSize || name.contains('.') ||
      name.contains('$'))
    return parser.emitError(loc, "a dynamic size needs a C identifier, and a "
                                 "usual value from 1 to 2^31 - 1");
  factor = Extent::getSize(parser.getBuilder().getStringAttr(name), number);
  return success();
}

static ParseResult parseProduct(AsmParser &parser, Extent &product) {
  if (parseFactor(parser, product))
    return failure();
  for (Extent factor;;) {
    SMLoc loc = parser.getCurrentLocation();
    bool divides = succeeded(parser.parseOptionalSlash());
    if (!divides && failed(parser.parseOptionalStar()))
      return success();
    if (parseFactor(parser, factor))
      return failure();
    if (divides ? factor.getUsual() < 1
                : !llvm::checkedMul(product.getUsual(), factor.getUsual()))
      return parser.emitError(loc, "this overflows, or divides by less than 1");
    product = divides ? product / factor : product * factor;
  }
}

ParseResult forsyde::parseExtent(AsmParser &parser, Extent &extent) {
  if (parseProduct(parser, extent))
    return failure();
  for (Extent product;;) {
    bool subtracts = succeeded(parser.parseOptionalMinus());
    if (!subtracts && failed(parser.parseOptionalPlus()))
      return success();
    if (parseProduct(parser, product))
      return failure();
    extent += subtracts ? -product : product;
  }
}
