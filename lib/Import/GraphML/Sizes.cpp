//===- Sizes.cpp - Named sizes and their expressions ----------------------===//

#include "Sizes.h"
#include "ListParser.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Import/C/Words.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InterleavedRange.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

Extent graphml::getNumElements(ShapeRef shape) {
  int64_t product = 1;
  for (Extent size : shape)
    product =
        std::min(llvm::checkedMul(product, size.getUsual()).value_or(INT64_MAX),
                 kMaxElements + 1);
  return isConstant(shape) || product > kMaxElements ? Extent(product)
                                                     : llvm::product_of(shape);
}

constexpr StringLiteral kNeedsConstant =
    "needs a constant here, and not a dynamic size";

//===----------------------------------------------------------------------===//
// Evaluation
//===----------------------------------------------------------------------===//

static std::optional<int64_t> apply(char op, int64_t left, int64_t right) {
  if (op == '+')
    return llvm::checkedAdd(left, right);
  if (op == '-')
    return llvm::checkedSub(left, right);
  if (op == '*')
    return llvm::checkedMul(left, right);
  if (right == 0 || (left == INT64_MIN && right == -1))
    return std::nullopt;
  return op == '/' ? left / right : left % right;
}

/// The same for extents, if it is defined at their usual values.
static std::optional<Extent> applyToExtents(char op, Extent left,
                                            Extent right) {
  std::optional<int64_t> usual = apply(op, left.getUsual(), right.getUsual());
  if (!usual || (left.isConstant() && right.isConstant()))
    return usual;
  if (op == '+' || op == '-')
    return op == '+' ? left + right : left - right;
  if (op == '*')
    return left * right;
  if (left.getUsual() < 0 || right.getUsual() < 0)
    return std::nullopt;
  return op == '/' ? left / right : left % right;
}

/// The greatest divisor of `number` that is at most `limit`, or else 1.
static int64_t findDivisor(int64_t number, int64_t limit) {
  int64_t best = 1;
  for (int64_t low = 1; low <= limit && low <= number / low; ++low)
    if (number % low == 0)
      best = std::max(best, number / low <= limit ? number / low : low);
  return best;
}

static std::optional<int64_t> call(StringRef name, int64_t left,
                                   int64_t right) {
  if (name == "min" || name == "max")
    return name == "min" ? std::min(left, right) : std::max(left, right);
  if (std::min(left, right) < -kMaxElements || left > kMaxElements)
    return std::nullopt;
  return name == "gcd" ? std::gcd(left, right) : findDivisor(left, right);
}

std::optional<Extent> Sizes::readInput(const Expression::Term &term,
                                       Shape &stack, Findings &findings) const {
  auto input = inputs.find(term.target);
  if (input == inputs.end()) {
    findings.problem =
        llvm::formatv("needs the shape of '{0}', which is known only in a "
                      "block whose 'sizes' ask for that input's",
                      term.target);
    return std::nullopt;
  }
  ShapeRef shape = input->second;
  auto rank = int64_t(shape.size());
  if (term.spelling == "#")
    return rank;
  if (!isConstant(ArrayRef(stack).take_back(term.spelling == ":" ? 2 : 1))) {
    findings.problem = kNeedsConstant;
    return std::nullopt;
  }
  int64_t last = stack.pop_back_val();
  if (term.spelling == ":") {
    auto clip = [&](int64_t bound) {
      return std::clamp<int64_t>(bound < 0 ? bound + rank : bound, 0, rank);
    };
    int64_t first = clip(stack.pop_back_val());
    findings.axes = shape.slice(first, std::max(first, clip(last)) - first);
    return getNumElements(findings.axes);
  }
  if (last >= -rank && last < rank)
    return shape[llvm::mod(last, rank)];
  findings.problem = llvm::formatv(
      "needs axis {0} of '{1}', but a token there {2}", last, term.target,
      shape.empty()
          ? "is one element"
          : "has the shape '" + llvm::interleaved(shape, " ").str() + "'");
  return std::nullopt;
}

std::optional<Extent> Sizes::tryEvaluate(const Expression &expression,
                                         Findings &findings) const {
  Shape stack;
  for (const Expression::Term &term : expression.terms) {
    StringRef spelling = term.spelling;
    std::optional<Extent> value = term.number;
    if (isName(spelling)) {
      value = sizes.find(spelling)->second.value;
    } else if (StringRef("[:#").contains(spelling)) {
      value = readInput(term, stack, findings);
    } else if (!llvm::isDigit(spelling[0])) {
      Extent right = stack.pop_back_val(), left = stack.pop_back_val();
      if (spelling != "(") {
        value = applyToExtents(spelling[0], left, right);
      } else if (isConstant({left, right})) {
        value = call(term.target, left, right);
      } else {
        findings.problem = kNeedsConstant;
        return std::nullopt;
      }
    }
    if (!value)
      return std::nullopt;
    stack.push_back(*value);
  }
  return stack.back();
}

FailureOr<Extent> Sizes::evaluate(const Expression &expression,
                                  StringRef subject) const {
  Findings findings;
  if (std::optional<Extent> value = tryEvaluate(expression, findings))
    return *value;
  return emitError(expression.loc)
         << subject.str() << ": '" << expression.spelling << "' "
         << findings.problem;
}

FailureOr<int64_t> Sizes::evaluateNumber(const Expression &expression,
                                         StringRef subject) const {
  FailureOr<Extent> value = evaluate(expression, subject);
  if (failed(value))
    return failure();
  if (value->isConstant())
    return int64_t(*value);
  return emitError(expression.loc)
         << subject.str() << ": '" << expression.spelling << "' "
         << kNeedsConstant;
}

FailureOr<Shape> Sizes::evaluateShape(const SourceText &text,
                                      StringRef subject) const {
  auto items = ListParser(text, subject, *this).parseAll();
  if (failed(items))
    return failure();
  Shape shape;
  for (const Expression &item : *items) {
    // Alone in a list, a slice of a shape stands for its axes.
    Findings findings;
    if (item.terms.back().spelling == ":" && item.spelling.back() == ']' &&
        tryEvaluate(item, findings)) {
      llvm::append_range(shape, findings.axes);
      continue;
    }
    FailureOr<Extent> size = evaluate(item, subject);
    if (failed(size))
      return failure();
    if (!size->isConstant() && size->getUsual() < 1)
      return emitError(item.loc)
             << subject.str() << ": a dynamic size is at least 1, but '"
             << item.spelling << "' is " << size->getUsual();
    if (size->getUsual() < 0)
      return emitError(item.loc)
             << subject.str() << ": a size cannot be negative, but '"
             << item.spelling << "' is " << *size;
    shape.push_back(*size);
  }
  if (getNumElements(llvm::filter_to_vector(shape, [](Extent size) {
        return size != 0;
      })).getUsual() > kMaxElements)
    return emitError(text.getLoc())
           << subject.str() << ": '" << text.trimmed().str()
           << "' is over the limit of 2^40 elements";
  return shape;
}

FailureOr<Extent> Sizes::evaluateSize(const SourceText &text,
                                      StringRef subject) const {
  FailureOr<Shape> shape = evaluateShape(text, subject);
  if (failed(shape))
    return failure();
  if (shape->size() != 1)
    return emitError(text.getLoc()) << subject.str() << ": expected one size, "
                                    << "not '" << text.trimmed().str() << "'";
  return shape->front();
}

LogicalResult Sizes::evaluateWindow(const SourceText &text, StringRef subject,
                                    Numbers &first, Numbers &last) const {
  ListParser parser(text, subject, *this);
  auto parseValue = [&]() -> FailureOr<int64_t> {
    FailureOr<Expression> item = parser.parseExpression();
    if (failed(item))
      return failure();
    FailureOr<int64_t> value = evaluateNumber(*item, subject);
    if (succeeded(value) && (*value < -kMaxElements || *value > kMaxElements))
      return parser.emitError(text.trimmed()) << *value << " is too large";
    return value;
  };
  while (parser.hasItem()) {
    FailureOr<int64_t> from = parseValue();
    bool isRange = parser.consume(':');
    FailureOr<int64_t> to = succeeded(from) && isRange ? parseValue() : from;
    if (failed(to))
      return failure();
    if (isRange && *from > *to)
      return parser.emitError(text.trimmed())
             << "the offsets " << *from << ":" << *to << " go backwards";
    if (!isRange && (*from < 1 || *from % 2 == 0))
      return parser.emitError(text.trimmed())
             << "a centred window has a positive odd size, not " << *from
             << "; otherwise give offsets, as in '-1:2'";
    first.push_back(isRange ? *from : -(*from / 2));
    last.push_back(isRange ? *to : *to / 2);
  }
  return success();
}

FailureOr<SmallVector<Subscript>>
Sizes::evaluateSlice(const SourceText &text, StringRef subject) const {
  ListParser parser(text, subject, *this);
  auto parseBound = [&](std::optional<Extent> &bound) -> LogicalResult {
    if (parser.isAt(":,"))
      return success();
    FailureOr<Expression> item = parser.parseExpression();
    if (succeeded(item))
      bound = evaluate(*item, subject);
    if (bound && bound->isConstant())
      bound = std::clamp<int64_t>(*bound, -kMaxElements - 1, kMaxElements + 1);
    return success(bound.has_value());
  };
  SmallVector<Subscript> subscripts;
  bool hasEllipsis = false;
  while (parser.hasItem()) {
    Subscript &next = subscripts.emplace_back();
    std::optional<Extent> step;
    if (!hasEllipsis && (hasEllipsis = parser.consume("...")))
      next.kind = Subscript::Ellipsis;
    else if (parser.consume("None"))
      next.kind = Subscript::NewAxis;
    else if (failed(parseBound(next.start)))
      return failure();
    else if (!parser.consume(':'))
      next.kind = Subscript::Single;
    else if (failed(parseBound(next.stop)) ||
             (parser.consume(':') && failed(parseBound(step))))
      return failure();
    if (step == Extent() || !step.value_or(1).isConstant() ||
        !parser.isAt(",") || (next.kind == Subscript::Single && !next.start))
      return parser.emitError(text.trimmed())
             << "expected indices or ranges with commas between them and no "
                "step of 0, as in '1:-1, ::2'";
    next.step = step.value_or(1);
  }
  return subscripts;
}

//===----------------------------------------------------------------------===//
// Binding
//===----------------------------------------------------------------------===//

LogicalResult Sizes::declare(const SourceText &text) {
  ListParser parser(text, "'sizes'", *this);
  return parser.parseDeclarations(
      [&](StringRef name, Size size) -> LogicalResult {
        if (!sizes.insert({name, std::move(size)}).second)
          return parser.emitError(name) << "'" << name << "' is declared twice";
        return success();
      });
}

SmallVector<StringRef> Sizes::findInputs(StringRef text) {
  SmallVector<StringRef> names;
  StringRef previous;
  auto isBefore = [&](StringRef word, char c) {
    return word.end() != text.end() && *word.end() == c;
  };
  for (StringRef word : getWords(text)) {
    if (isBefore(word, '[') || (previous == "rank" && isBefore(previous, '(')))
      names.push_back(word);
    previous = word;
  }
  return names;
}

LogicalResult Sizes::enter(const Sizes &outer, bool inherits,
                           const SourceText *declared,
                           const SourceText *bindings, StringRef subject) {
  llvm::MapVector<StringRef, Size> given;
  auto parse = [&](const SourceText *text, const Sizes &scope, auto add) {
    return text ? ListParser(*text, subject, scope).parseDeclarations(add)
                : success();
  };
  auto settle = [&](StringRef name, Size &size, const Sizes &scope) {
    if (size.byDefault)
      size.value = scope.evaluate(*size.byDefault, subject);
    else if (!(size.value = outer.sizes.lookup(name).value))
      emitError(size.loc) << subject << ": size '" << name << "' has no value; "
                          << "give the node 'sizes', as in '" << name
                          << "=100'";
    return success(size.value.has_value());
  };
  if (failed(parse(bindings, outer, [&](StringRef name, Size size) {
        return settle(name, given[name] = std::move(size), outer);
      })))
    return failure();

  if (inherits) {
    sizes = outer.sizes;
    for (const auto &[name, shape] : outer.inputs)
      inputs.try_emplace(name, shape);
  }
  for (const auto &[name, size] : given)
    if (sizes.contains(name))
      sizes[name] = size;
  if (failed(parse(declared, *this, [&](StringRef name, Size size) {
        if (given.contains(name))
          size = given[name];
        else if (failed(settle(name, size, *this)))
          return failure();
        sizes[name] = size;
        return success();
      })))
    return failure();
  for (const auto &[name, size] : given)
    if (!sizes.contains(name))
      return emitError(size.loc)
             << subject << ": the block has no size '" << name << "'";
  return success();
}

bool Sizes::bind(StringRef name, int64_t value) {
  auto *size = sizes.find(name);
  if (size == sizes.end())
    return false;
  size->second.value = value;
  return true;
}

LogicalResult Sizes::addData(const SourceText &text, const DataShape &data,
                             StringRef subject) {
  auto axes = ListParser(text, subject, *this).parseAll();
  if (failed(axes))
    return failure();
  ArrayRef<int64_t> token = data.axes;
  if (data.isSample) {
    // A lone axis with a long default holds a frame of samples instead.
    PortAxis last = getAxes(text).back();
    if (!last.openSizes.empty() &&
        (axes->size() > 1 || last.byDefault <= data::kMaxLoneChannels))
      equations.push_back(
          {{axes->back()},
           token.back(),
           llvm::formatv(
               "{0}: data of {1} channels does not fit the shape '{2}'",
               subject, token.back(), text.trimmed())});
    return success();
  }
  if (!data.isOneToken && token.size() > 1 && token.size() != axes->size())
    token = token.drop_front();

  std::string both = llvm::formatv(
      "{0}: data of shape ({1:$[, ]}) does not fit the shape '{2}'", subject,
      llvm::make_range(data.axes.begin(), data.axes.end()), text.trimmed());
  // An image's channels, or a struct's fields, may be a further last axis.
  bool matchesAxes = token.size() == axes->size() ||
                     (std::min(token.size(), axes->size()) > 1) ||
                     (!data.isOneToken && token.size() == axes->size() + 1);
  if (!matchesAxes) {
    equations.push_back({*axes, getNumElements(toShape(token)), both});
  } else {
    for (auto [axis, size] : llvm::zip(*axes, token))
      equations.push_back({{axis}, size, both});
    for (size_t axis = token.size(); axis < axes->size(); ++axis)
      absent.push_back({{(*axes)[axis]}, 0, both});
  }
  if (data.mayLackColumn) {
    doubtful.push_back(equations.back());
    doubtful.back().subject = subject;
    equations.pop_back();
  }
  // An array of the port's rank may yet be ticks, so other data goes first.
  if (!data.isOneToken && data.axes.size() == axes->size()) {
    llvm::append_range(guesses, ArrayRef(equations).take_back(axes->size()));
    equations.resize(equations.size() - axes->size());
  }
  return success();
}

std::vector<PortAxis> Sizes::getAxes(const SourceText &text) const {
  // A default names only the sizes that are declared before it.
  Sizes defaults;
  defaults.sizes = sizes;
  for (Size &size : llvm::make_second_range(defaults.sizes))
    if (!size.value && size.byDefault)
      size.value = defaults.tryEvaluate(*size.byDefault);

  std::vector<PortAxis> axes;
  auto items = ListParser(text, "", *this).parseAll();
  for (const Expression &item : *items)
    axes.push_back(
        {llvm::to_vector_of<std::string, 1>(getUnknowns({{item}, 0, ""})),
         defaults.tryEvaluate(item), item.loc});
  return axes;
}

SmallVector<StringRef> Sizes::getUnknowns(const Equation &equation) const {
  llvm::SetVector<StringRef, SmallVector<StringRef>> unknowns;
  for (const Expression &factor : equation.factors)
    for (const Expression::Term &term : factor.terms)
      if (isName(term.spelling) && !sizes.find(term.spelling)->second.value)
        unknowns.insert(term.spelling);
  return unknowns.takeVector();
}

LogicalResult Sizes::solve(const Equation &equation, bool &progress) {
  SmallVector<StringRef> unknowns = getUnknowns(equation);
  if (unknowns.size() != 1)
    return success();

  // A token grows with the sizes that it names, so bisect.
  auto productAt = [&](int64_t guess) {
    bind(unknowns[0], guess);
    Shape shape;
    for (const Expression &factor : equation.factors)
      shape.push_back(
          std::max<int64_t>(tryEvaluate(factor).value_or(INT64_MAX), 0));
    return getNumElements(shape);
  };
  int64_t solution =
      *llvm::partition_point(llvm::seq(kMaxElements), [&](int64_t guess) {
        return productAt(guess) < equation.value;
      });
  progress = true;
  if (productAt(solution) == equation.value)
    return success();
  return emitError(equation.factors[0].loc)
         << equation.subject << " for any value of '" << unknowns[0] << "'";
}

LogicalResult Sizes::open(ArrayRef<StringRef> dynamic) {
  Sizes fixed = *this;
  for (auto &[name, size] : sizes) {
    if (llvm::is_contained(dynamic, name)) {
      if (*size.value < 1 || *size.value > kMaxDynamicSize)
        return emitError(size.loc)
               << "the dynamic size '" << name
               << "' must be from 1 to 2^31 - 1, not " << *size.value;
      size.value = Extent::getSize(StringAttr::get(size.loc.getContext(), name),
                                   *size.value);
    } else if (size.byDefault &&
               size.value == fixed.tryEvaluate(*size.byDefault) &&
               !(size.value = evaluate(*size.byDefault, "'sizes'"))) {
      return failure();
    }
  }
  return success();
}

LogicalResult Sizes::solve(ArrayRef<StringRef> dynamic) {
  llvm::append_range(equations, guesses);
  // The sizes declared last are the first to fall back on their defaults.
  auto bindDefault = [&] {
    for (auto &[name, size] : llvm::reverse(sizes))
      if (!size.value && size.byDefault) {
        size.value = tryEvaluate(*size.byDefault);
        if (size.value)
          return true;
      }
    // Without a hint, a dynamic size is planned for as a large one.
    constexpr int64_t kUsualSize = 1024;
    for (StringRef name : dynamic)
      if (!sizes[name].value)
        return bind(name, kUsualSize);
    return false;
  };
  for (bool progress = true; progress;) {
    progress = false;
    for (const Equation &equation : equations)
      if (failed(solve(equation, progress)))
        return failure();
    if (progress)
      continue;
    for (const Equation &equation : doubtful)
      if (SmallVector<StringRef> unknowns = getUnknowns(equation);
          !unknowns.empty())
        return emitError(equation.factors[0].loc)
               << equation.subject << ": the data's first row ends in a "
               << "separator, which may or may not be an empty column; remove "
               << "it, add a header, or use --set " << unknowns[0] << "=VALUE";
    progress = bindDefault();
  }

  for (const Equation &equation : absent)
    if (!getUnknowns(equation).empty())
      return emitError(equation.factors[0].loc)
             << equation.subject << ", which has more axes";
  for (const Equation &equation : equations)
    if (SmallVector<StringRef> unknowns = getUnknowns(equation);
        !unknowns.empty())
      return emitError(equation.factors[0].loc)
             << equation.subject
             << " in just one way; give the data those axes, or use --set "
             << unknowns[0] << "=VALUE";
  for (const auto &[name, size] : sizes) {
    if (size.value)
      continue;
    if (size.byDefault)
      return evaluate(*size.byDefault, "'sizes'");
    return emitError(size.loc)
           << "size '" << name << "' has no value; give it one with --set "
           << name << "=VALUE, or a default as in '" << name << "=100'";
  }
  return success();
}
