//===- FunctionPrinter.cpp - Values, control flow and calls ---------------===//

#include "FunctionPrinter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::source;
using llvm::formatv;

constexpr size_t kLineLength = 100;
/// A longer expression gets a variable, even if it has just one use.
constexpr size_t kMaxFoldedLength = 72;

//===----------------------------------------------------------------------===//
// Names and lines
//===----------------------------------------------------------------------===//

std::string FileScope::claim(const Twine &text,
                             stub::Identifiers &among) const {
  std::string stem = text.str();
  // Such names belong to the compilers, to CUDA or to the host code.
  if (stem.empty() || !llvm::isAlpha(stem.front()) ||
      StringRef(stem).starts_with_insensitive("cuda") ||
      StringRef(stem).starts_with_insensitive("forsyde") ||
      StringRef(stem).starts_with("CU"))
    stem.insert(0, "the_");
  std::string name = among.claim(stem);
  while (names.contains(name) || userCode->isTaken(name))
    name = among.claim(stem);
  return name;
}

std::string source::wrapLine(StringRef line) {
  std::string result;
  size_t indent = line.size() - line.ltrim().size() + 4;
  for (size_t room = kLineLength; line.size() > room;
       room = kLineLength - std::min(indent, kLineLength / 2)) {
    size_t cut = StringRef::npos;
    for (StringRef mark : {" && ", " || ", ", ", " = "})
      if (size_t at = line.take_front(room).rfind(mark);
          at != StringRef::npos && cut == StringRef::npos)
        cut = at + mark.size();
    if (cut == StringRef::npos)
      break;
    result +=
        line.take_front(cut).rtrim().str() + "\n" + std::string(indent, ' ');
    line = line.drop_front(cut);
  }
  return result + line.str() + "\n";
}

void FunctionPrinter::line(const Twine &text) {
  lines.push_back(std::string(size_t{2} * depth, ' ') + text.str());
}

void FunctionPrinter::open(const Twine &head) {
  line(head + (head.str().empty() ? "{" : " {"));
  ++depth;
}

void FunctionPrinter::close(StringRef tail) {
  --depth;
  line(tail);
  depth += tail.ends_with("{");
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

static bool isPointer(Value value) {
  return isa<LLVM::LLVMPointerType, MemRefType>(value.getType());
}

/// A name for a value of a kernel, from how it is computed or used.
static StringRef suggestName(Value value, int64_t lanes) {
  auto is = [](Value operand, StringRef name) {
    Operation *op = operand.getDefiningOp();
    return op && op->getName().stripDialect() == name;
  };
  Operation *op = value.getDefiningOp();
  if (APInt divisor; isa<arith::DivUIOp, arith::RemUIOp>(op) &&
                     matchPattern(op->getOperand(1), m_ConstantInt(&divisor))) {
    bool isQuotient = isa<arith::DivUIOp>(op);
    if (is(op->getOperand(0), "thread_id"))
      return isQuotient ? "warp" : "in_warp";
    if (divisor.getSExtValue() == lanes)
      return isQuotient ? "tick" : "lane";
    return isQuotient ? "row" : "column";
  }
  if (isa<arith::AddIOp>(op) && is(op->getOperand(1), "thread_id"))
    return "thread";
  if (isa<arith::MulIOp>(op) && is(op->getOperand(0), "addi") &&
      suggestName(op->getOperand(0), lanes) == "thread")
    return "first";
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin().contains("vote") ? "votes" : "neighbour";
  if (isa<LLVM::LoadOp>(op))
    return "loaded";
  if (value.getType().isInteger(1))
    return llvm::any_of(value.getUsers(), llvm::IsaPred<LLVM::CallIntrinsicOp>)
               ? "is_fast"
               : "holds";
  auto isBound = [](OpOperand &use) {
    return isa<arith::CmpIOp, arith::MinSIOp, scf::ForOp>(use.getOwner()) &&
           use.getOperandNumber() == 1;
  };
  if (llvm::all_of(value.getUses(), isBound))
    return "end";
  return value.getType().isIndex() ? "at" : "v";
}

Expression FunctionPrinter::get(Value value) {
  if (isPointer(value))
    return use(value).getPointer();
  Expression expression = expressions.lookup(value);
  unread.erase(expression.text);
  return expression;
}

/// How often the text of `value` would be written if it had no variable.
static unsigned countWrites(Value value) {
  unsigned count = 0;
  for (Operation *user : value.getUsers()) {
    // These repeat their operands, or evaluate them on each round.
    if (isa<scf::ForOp, arith::CmpFOp>(user) ||
        user->getName().stripDialect().ends_with("mumf") ||
        user->getNumResults() > 1)
      count += 2;
    else if (isa<arith::IndexCastOp, LLVM::GEPOp>(user))
      count += countWrites(user->getResult(0));
    else
      ++count;
    if (count > 1)
      break;
  }
  return count;
}

void FunctionPrinter::define(Value value, const Expression &expression,
                             bool mayFold) {
  if (value.use_empty()) {
    if (!mayFold)
      line("(void)" + expression.within(Binding::Unary) + ";");
    return;
  }
  bool isAtom = llvm::all_of(
      expression.text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  if (mayFold && (isAtom || (countWrites(value) == 1 &&
                             expression.text.size() <= kMaxFoldedLength))) {
    expressions[value] = expression;
    return;
  }
  std::string name = makeName(isKernel ? suggestName(value, lanes) : "v");
  // Jumps may pass a declaration in C++ only if it has no initialiser.
  if (labels.empty()) {
    line(formatv("const {0} {1} = {2};", spellType(value.getType()), name,
                 expression.text));
  } else {
    line(formatv("{0} {1};", spellType(value.getType()), name));
    line(formatv("{0} = {1};", name, expression.text));
  }
  expressions[value] = {name};
}

/// Declares a variable that `assign` fills.
std::string FunctionPrinter::declare(Value value, const Twine &fallback) {
  std::string name = makeName(fallback);
  unread[name] = lines.size();
  if (isPointer(value)) {
    // The first assignment settles the type.
    addresses[value] = {name, {"", 0}, /*isConst=*/true};
    line("");
  } else {
    expressions[value] = {name};
    line(spellType(value.getType()) + " " + name + ";");
  }
  return name;
}

void FunctionPrinter::assign(ValueRange variables, ValueRange values) {
  SmallVector<std::string> statements;
  bool needsCopies =
      variables.size() > 1 &&
      llvm::any_of(variables, [](Value v) { return isa<BlockArgument>(v); });
  for (auto [variable, value] : llvm::zip_equal(variables, values)) {
    if (variable == value)
      continue;
    std::string name, type, text;
    if (isPointer(variable)) {
      Address source = addresses.lookup(value);
      Address &target = addresses[variable];
      name = target.base;
      if (target.element.type.empty()) {
        target.element = source.element;
        lines[unread.at(name)] +=
            formatv("const {0} *{1};", source.element.type, name);
      }
      type = "const " + target.element.type + " *";
      text = getPointer(value, target.element.type, /*isConst=*/true).text;
    } else {
      name = expressions[variable].text;
      type = spellType(variable.getType()) + " ";
      text = get(value).text;
    }
    // All the values are read before any variable changes.
    if (needsCopies && !matchPattern(value, m_Constant())) {
      std::string copy = makeName("next_" + name);
      line(formatv("{0}{1} = {2};", type, copy, text));
      text = copy;
    }
    statements.push_back(formatv("{0} = {1};", name, text));
  }
  for (const std::string &statement : statements)
    line(statement);
}

std::string FunctionPrinter::addParameter(Value argument, const Twine &name,
                                          const Element &element,
                                          bool isConst) {
  std::string identifier = makeName(name);
  if (argument.use_empty())
    line("(void)" + identifier + ";");
  if (!isPointer(argument)) {
    expressions[argument] = {identifier};
    return spellType(argument.getType()) + " " + identifier;
  }
  addresses[argument] = {identifier, element, isConst};
  return formatv("{0}{1} *{2}{3}", isConst ? "const " : "", element.type,
                 isKernel ? "__restrict__ " : "", identifier);
}

std::string FunctionPrinter::addResultParameter(Type type) {
  resultParameters.push_back(makeName("result"));
  return spellType(type) + " *" + resultParameters.back();
}

bool FunctionPrinter::printScalarOp(Operation *op) {
  if (op->getNumResults() == 0 || isPointer(op->getResult(0)))
    return false;
  Value result = op->getResult(0);
  std::string type = spellType(result.getType());
  if (Attribute value; matchPattern(op, m_Constant(&value)) ||
                       isa<LLVM::PoisonOp, LLVM::UndefOp, LLVM::ZeroOp>(op)) {
    if (isa_and_present<IntegerAttr, FloatAttr>(value))
      expressions[result] = makeLiteral(cast<TypedAttr>(value));
    else if (!isa_and_present<ElementsAttr>(value))
      expressions[result] = {isa<VectorType>(result.getType()) ? type + "()"
                                                               : "0",
                             Binding::Primary, Expression::Narrow};
    return expressions.contains(result);
  }
  if (isa<arith::BitcastOp, LLVM::BitcastOp>(op)) {
    Value operand = op->getOperand(0);
    define(operand, get(operand), /*mayFold=*/false);
    line(formatv("memcpy(&{0}, &{1}, sizeof {0});", declare(result, "bits"),
                 get(operand).text));
    return true;
  }
  SmallVector<Expression, 3> operands = llvm::map_to_vector<3>(
      op->getOperands(), [&](Value operand) { return get(operand); });
  if (APInt index;
      isa<LLVM::ExtractElementOp, LLVM::InsertElementOp>(op) &&
      matchPattern(op->getOperands().back(), m_ConstantInt(&index))) {
    char field = "xyzw"[index.getZExtValue() % 4];
    if (isa<LLVM::ExtractElementOp>(op)) {
      define(result, {operands[0].within(Binding::Primary) + "." + field});
      return true;
    }
    std::string name = declare(result, "vector");
    line(formatv("{0} = {1}, {0}.{2} = {3};", name, operands[0].text, field,
                 operands[1].text));
    return true;
  }
  SmallVector<Expression, 1> results = translateScalarOp(
      op, operands, {isKernel, isOnDevice && !file.fastMath, file.helpers});
  for (auto [value, expression] : llvm::zip(op->getResults(), results))
    define(value, expression);
  return !results.empty();
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

void FunctionPrinter::printTokenCall(const Callee &callee, ValueRange tokens) {
  const c::Signature &signature = callee.signature;
  SmallVector<std::string> arguments;
  for (auto [parameter, index] :
       llvm::zip(signature.parameters, callee.order)) {
    Value token = tokens[index];
    if (!parameter.cast.empty())
      arguments.push_back(makeCast(parameter.cast, get(token)).text);
    else if (parameter.isPointer)
      arguments.push_back(
          getPointer(token, parameter.element, parameter.pointsToConst).text);
    else
      arguments.push_back(getObject(token, parameter.element, false).text);
  }
  std::string call =
      formatv("{0}({1});", signature.name, llvm::join(arguments, ", "));
  if (signature.result.empty())
    return line(call);
  line(getObject(tokens[callee.order.back()], signature.result, true).text +
       " = " + call);
}

bool FunctionPrinter::printCall(Operation *op) {
  auto symbol = op->getAttrOfType<FlatSymbolRefAttr>("callee");
  if (!symbol)
    return false;
  auto callee = file.callees.find(symbol.getValue());
  bool isKnown = callee != file.callees.end();
  if (isKnown && (isKernel || op->hasAttr(ForSyDeDialect::kTokensAttrName))) {
    printTokenCall(callee->second, op->getOperands());
    return true;
  }
  SmallVector<std::string> arguments;
  for (Value operand : op->getOperands()) {
    if (isPointer(operand)) {
      auto array = dyn_cast<MemRefType>(operand.getType());
      arguments.push_back(
          getPointer(operand,
                     array ? spellType(array.getElementType()) : Element().type,
                     /*isConst=*/false)
              .text);
    } else {
      arguments.push_back(get(operand).text);
    }
  }
  if (op->getNumResults() > 1)
    for (Value result : op->getResults())
      arguments.push_back("&" + declare(result, "v"));
  std::string name = isKnown ? callee->second.signature.name
                             : file.helpers.addMath(symbol.getValue());
  Expression call = {formatv("{0}({1})", name, llvm::join(arguments, ", "))};
  if (op->getNumResults() == 1 && !op->use_empty())
    define(op->getResult(0), call, /*mayFold=*/false);
  else
    line(call.text + ";");
  return true;
}

/// CUDA's function for an intrinsic of NVVM; empty if there is none.
static StringRef getCUDAFunction(StringRef intrinsic) {
  intrinsic.consume_front("llvm.nvvm.");
  return llvm::StringSwitch<StringRef>(intrinsic)
      .Case("vote.ballot.sync", "__ballot_sync")
      .StartsWith("shfl.sync.up.", "__shfl_up_sync")
      .Default("");
}

bool FunctionPrinter::printIntrinsic(Operation *op) {
  StringRef name = op->getName().getStringRef();
  StringRef builtin = llvm::StringSwitch<StringRef>(name)
                          .Case("gpu.block_dim", "blockDim.x")
                          .Case("gpu.block_id", "blockIdx.x")
                          .Case("gpu.grid_dim", "gridDim.x")
                          .Case("gpu.thread_id", "threadIdx.x")
                          .Default("");
  if (!builtin.empty()) {
    expressions[op->getResult(0)] = {builtin.str(), Binding::Primary,
                                     Expression::Narrow};
    return true;
  }
  if (name == "gpu.barrier") {
    line("__syncthreads();");
    return true;
  }
  auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
  StringRef function = call ? getCUDAFunction(call.getIntrin()) : "";
  if (function.empty())
    return false;
  // A shuffle's fourth operand only says that it spans the whole warp.
  SmallVector<std::string> arguments;
  for (Value operand : call.getArgs().take_front(3))
    arguments.push_back(get(operand).text);
  if (arguments.front() == "-1")
    arguments.front() = "0xffffffff";
  Expression text = {
      formatv("{0}({1})", function, llvm::join(arguments, ", "))};
  if (op->use_empty())
    line(text.text + ";");
  else
    define(op->getResult(0), text, /*mayFold=*/false);
  return true;
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void FunctionPrinter::printJump(Operation *branch, unsigned successor) {
  Block *target = branch->getSuccessor(successor);
  assign(target->getArguments(), cast<BranchOpInterface>(branch)
                                     .getSuccessorOperands(successor)
                                     .getForwardedOperands());
  line("goto " + labels[target] + ";");
}

bool FunctionPrinter::printBranch(Operation *op) {
  if (op->getNumSuccessors() == 0)
    return false;
  auto cases = op->getAttrOfType<DenseIntElementsAttr>("case_values");
  if (!cases && op->getNumSuccessors() == 2) {
    open("if (" + get(op->getOperand(0)).text + ")");
    printJump(op, 0);
    close();
  } else if (cases) {
    Value flag = op->getOperand(0);
    unsigned successor = 0;
    for (IntegerAttr value : cases.getValues<IntegerAttr>()) {
      open("if (" +
           makeBinary(asSigned(get(flag), flag.getType()),
                      "==", makeLiteral(value))
               .text +
           ")");
      printJump(op, ++successor);
      close();
    }
  }
  open("");
  printJump(op, cases ? 0 : op->getNumSuccessors() - 1);
  close();
  return true;
}

bool FunctionPrinter::printControlFlow(Operation *op) {
  auto declareAll = [&](ValueRange values) {
    for (Value value : values)
      declare(value, isPointer(value) ? "from" : "v");
  };
  auto alias = [&](ValueRange values, ValueRange variables) {
    for (auto [value, variable] : llvm::zip_equal(values, variables)) {
      if (isPointer(value))
        addresses[value] = addresses.lookup(variable);
      else
        expressions[value] = expressions.lookup(variable);
    }
  };
  if (auto choice = dyn_cast<scf::IfOp>(op)) {
    declareAll(op->getResults());
    open("if (" + get(choice.getCondition()).text + ")");
    printRegion(choice.getThenRegion(), op->getResults());
    if (!choice.getElseRegion().empty()) {
      close("} else {");
      printRegion(choice.getElseRegion(), op->getResults());
    }
    close();
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    declareAll(loop.getRegionIterArgs());
    assign(loop.getRegionIterArgs(), loop.getInitArgs());
    Type type = loop.getInductionVar().getType();
    std::string i = makeName("i");
    expressions[loop.getInductionVar()] = {i};
    std::string step = get(loop.getStep()).text;
    Expression end = asSigned(get(loop.getUpperBound()), type);
    Expression test =
        loop.getUnsignedCmp()
            ? makeBinary(makeCast("u" + spellType(type), {i}), "<",
                         makeCast("u" + spellType(type), end))
            : makeBinary({i}, "<", end);
    open(formatv("for ({0} {1} = {2}; {3}; {4})", spellType(type), i,
                 get(loop.getLowerBound()).text, test.text,
                 step == "1" ? "++" + i : i + " += " + step));
    printRegion(loop.getRegion(), loop.getRegionIterArgs());
    close();
    alias(op->getResults(), loop.getRegionIterArgs());
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    scf::ConditionOp test = loop.getConditionOp();
    ValueRange state = loop.getBeforeArguments();
    bool isPlain = llvm::equal(test.getArgs(), state);
    for (Value variable : state)
      declare(variable, isKernel ? "i" : "v");
    assign(state, loop.getInits());
    if (!isPlain)
      declareAll(op->getResults());
    open("for (;;)");
    size_t start = lines.size();
    printOps(*loop.getBeforeBody());
    Expression goesOn = get(test.getCondition());
    if (isPlain)
      alias(op->getResults(), state);
    else
      assign(op->getResults(), test.getArgs());
    if (lines.size() == start) {
      lines.pop_back();
      --depth;
      open("while (" + goesOn.text + ")");
    } else {
      line("if (!" + goesOn.within(Binding::Primary) + ") break;");
    }
    alias(loop.getAfterArguments(), op->getResults());
    printRegion(loop.getAfter(), state);
    close();
  } else if (auto choice = dyn_cast<scf::IndexSwitchOp>(op)) {
    declareAll(op->getResults());
    open("switch (" +
         asSigned(get(choice.getArg()), choice.getArg().getType()).text + ")");
    for (auto [index, region] : llvm::enumerate(op->getRegions())) {
      open(index == 0
               ? "default:"
               : "case " + makeLiteral(choice.getCases()[index - 1]).text +
                     ":");
      printRegion(region, op->getResults());
      close("} break;");
    }
    close();
  } else if (isa<scf::ExecuteRegionOp>(op)) {
    declareAll(op->getResults());
    open("");
    printRegion(op->getRegion(0), op->getResults());
    close();
  } else if (isa<scf::YieldOp>(op)) {
    if (!exitLabel.empty())
      open("");
    assign(yielded, op->getOperands());
    if (!exitLabel.empty())
      close("goto " + exitLabel + "; }");
  } else if (op->getName().stripDialect() == "return") {
    for (auto [pointer, value] : llvm::zip(resultParameters, op->getOperands()))
      line("*" + pointer + " = " + get(value).text + ";");
    if (op->getNumOperands() == 1)
      line("return " + get(op->getOperand(0)).text + ";");
    else if (!labels.empty())
      line("return;");
  } else {
    return isa<scf::ConditionOp>(op) || printBranch(op);
  }
  return true;
}

void FunctionPrinter::printOps(Block &block) {
  for (Operation &op : block) {
    if (hasFailed || printControlFlow(&op) || printMemoryOp(&op) ||
        printMemRefOp(&op) || printCall(&op) || printIntrinsic(&op) ||
        printScalarOp(&op))
      continue;
    emitError(op.getLoc()) << "cannot write '" << op.getName() << "' as C";
    hasFailed = true;
  }
}

/// Its yields assign to `results`.
void FunctionPrinter::printRegion(Region &region, ValueRange results) {
  llvm::SaveAndRestore keepYielded(yielded, SmallVector<Value>(results));
  llvm::SaveAndRestore keepExit(exitLabel, std::string());
  if (region.hasOneBlock())
    return printOps(region.front());

  // In this order, each value is defined above its uses.
  llvm::ReversePostOrderTraversal<Block *> blocks(&region.front());
  for (Block *block : llvm::drop_begin(blocks)) {
    labels[block] = makeName("block");
    for (Value argument : block->getArguments())
      declare(argument, "v");
  }
  if (&region != &body)
    exitLabel = makeName("done");
  for (Block *block : blocks) {
    if (!block->isEntryBlock())
      lines.push_back(labels[block] + ":;");
    printOps(*block);
  }
  if (!exitLabel.empty())
    lines.push_back(exitLabel + ":;");
}

FailureOr<std::string> FunctionPrinter::print() {
  // The lowerings put each new variable first.
  for (Operation &op : llvm::reverse(body.front()))
    if (isa<LLVM::AllocaOp>(op))
      printMemoryOp(&op);
  printRegion(body, {});
  if (hasFailed)
    return failure();
  for (const auto &[name, index] : unread)
    lines[index] += formatv(" (void){0};", name);
  std::string text;
  for (const std::string &each : lines)
    text += wrapLine(each);
  return text;
}
