//===- SolveFeedback.cpp - The parts of a state that need no order --------===//

#include "TickFunction.h"
#include "Translate.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "llvm/IR/IRBuilder.h"

namespace forsyde {
#define GEN_PASS_DEF_SOLVEFEEDBACKPASS
#include "forsyde/Analysis/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using analysis::TickFunction;
using plan::AccessAttr;
using plan::BufferKind;
using plan::BufferOp;
using plan::FeedbackOp;
using Field = TickFunction::Field;
using Input = TickFunction::Input;
using Kind = analysis::Recurrence::Kind;

/// Each round may free numbers that depend on those of the round before, as a
/// chirp's phase does on its frequency.
constexpr int kMaxRounds = 4;

namespace {
/// Rewrites one feedback. Its functions come first, since importing may fail.
class Solver {
public:
  Solver(FeedbackOp feedback, TickFunction &tick, plan::Symbols &symbols);

  bool isCounter(const Field &field);
  bool isTotal(const Field &field) {
    return field.kind == Kind::Folded && !isCounter(field);
  }

  /// Whether the field may turn out to be either, once the fields that the
  /// state only holds come from outside. Its step may be one of those.
  bool awaitsHeld(const Field &field);

  /// Gives the feedback its `combine` and its `identities`.
  LogicalResult makeScan();
  /// Has the feedback's maps take its counters and totals from outside. With
  /// `dissolves` there is nothing else, and the feedback goes. Returns the new
  /// feedback of each total.
  FailureOr<SmallVector<FeedbackOp>> split(bool dissolves);

private:
  /// A function that takes pointers to `inputs`, and then to its result.
  struct Call {
    std::string callee;
    SmallVector<Input> inputs;
  };
  /// How a state is put together. Its call gets, before its `inputs`, the
  /// carried piece unless that is of no use, the piece before the block, the
  /// tick, and the `totals` so far.
  struct Patch : Call {
    SmallVector<std::pair<const Field *, Call>> totals;
  };

  BufferOp getState(unsigned state) {
    return symbols.getBuffer(
        symbols.getBuffer(feedback.getNext()[state]).getOfAttr());
  }
  SignalType getPiece(Value signal) {
    return plan::getTypeOfSize(signal,
                               plan::getSize(signal) / feedback.getLanes());
  }
  llvm::Value *load(llvm::Value *piece, const Field &field);
  void store(llvm::Value *value, llvm::Value *piece, const Field &field);
  llvm::Value *advance(const Field &field, llvm::Value *first,
                       llvm::Value *ticks, llvm::Value *step);
  Call addStep(const Field &field);
  Patch addPatch(unsigned state, bool dissolves);

  Input getOwn(Value signal) {
    return {signal, AccessAttr::getOwn(b.getContext(), shape),
            getPiece(signal).getTokenType()};
  }
  template <typename Op, typename... Arguments>
  Op create(TypeRange results, Arguments &&...arguments) {
    Op op = Op::create(b, results, feedback.getId(),
                       std::forward<Arguments>(arguments)...);
    plan::inheritPlacement(op, feedback);
    return op;
  }
  plan::MapOp createMap(const Call &call, ArrayRef<Input> first, Value like);
  FeedbackOp createTotal(const Field &field, const Call &step);
  void dissolve();

  FeedbackOp feedback;
  TickFunction &tick;
  plan::Symbols &symbols;
  ShapeRef shape;
  ImplicitLocOpBuilder b;
  llvm::IRBuilder<> code;
};
} // namespace

Solver::Solver(FeedbackOp feedback, TickFunction &tick, plan::Symbols &symbols)
    : feedback(feedback), tick(tick), symbols(symbols),
      shape(cast<plan::MapOp>(feedback.getBody()->front()).getShape()),
      b(feedback.getLoc(), feedback), code(tick.context) {}

bool Solver::isCounter(const Field &field) {
  if (field.kind != Kind::Modular)
    return field.kind == Kind::Folded && field.op == llvm::RecurKind::Add &&
           !tick.isDriven(field);
  // It stays within its range, provided that it starts there.
  BufferOp state = getState(field.state);
  SmallVector<char> image = getTokenImage(state.getInitialAttr());
  int64_t bytes = state.getType().getTokenBytes();
  for (int64_t at = field.offset; at < bytes;
       at += bytes / feedback.getLanes()) {
    uint64_t initial = 0;
    for (unsigned byte = 0; byte < field.type->getBitWidth() / 8; ++byte)
      initial |= uint64_t(uint8_t(image[(at + byte) % image.size()]))
                 << (8 * byte);
    if (initial >= uint64_t(field.modulus))
      return false;
  }
  return true;
}

bool Solver::awaitsHeld(const Field &field) {
  bool readsHeld = false;
  for (auto [number, other] : llvm::enumerate(tick.fields)) {
    if (&other == &field || !field.arguments[number])
      continue;
    if (other.kind != Kind::Held)
      return false;
    readsHeld = true;
  }
  return readsHeld && field.isInteger;
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

/// The alignment that a field is known to have.
static llvm::Align getAlignment(Value state, int64_t offset) {
  return llvm::commonAlignment(
      llvm::Align(getElementAlignment(getSignalType(state).getElementType())),
      offset);
}

llvm::Value *Solver::load(llvm::Value *piece, const Field &field) {
  return code.CreateAlignedLoad(
      field.type,
      code.CreateConstGEP1_64(code.getInt8Ty(), piece, field.offset),
      getAlignment(feedback.getBody()->getArgument(field.state), field.offset));
}

void Solver::store(llvm::Value *value, llvm::Value *piece, const Field &field) {
  code.CreateAlignedStore(
      value, code.CreateConstGEP1_64(code.getInt8Ty(), piece, field.offset),
      getAlignment(feedback.getBody()->getArgument(field.state), field.offset));
}

LogicalResult Solver::makeScan() {
  SmallVector<Attribute> functions, identities;
  SmallVector<SmallVector<char>> images;
  for (BlockArgument state : feedback.getBody()->getArguments()) {
    llvm::Function *function =
        tick.addFunction(feedback.getId() + "_combine", 3, code);
    functions.push_back(
        SymbolRefAttr::get(b.getContext(), function->getName()));
    SmallVector<char> &image =
        images.emplace_back(getPiece(state).getTokenBytes());
    for (const Field &field : tick.fields) {
      if (field.state != state.getArgNumber())
        continue;
      llvm::Value *earlier = load(function->getArg(0), field);
      llvm::Value *later = load(function->getArg(1), field);
      store(field.combine(code, earlier, later), function->getArg(2), field);
      unsigned bits = field.type->getBitWidth();
      llvm::StoreIntToMemory(field.getIdentity(bits),
                             reinterpret_cast<uint8_t *>(&image[field.offset]),
                             bits / 8);
    }
  }
  if (failed(tick.import()))
    return failure();
  for (auto [state, image] :
       llvm::zip_equal(feedback.getBody()->getArguments(), images))
    identities.push_back(SymbolRefAttr::get(symbols.addBuffer(
        b.getLoc(), feedback.getId() + "_identity", BufferKind::Constant,
        getPiece(state), getTokenAttr(getPiece(state), image))));
  feedback.setCombineAttr(b.getArrayAttr(functions));
  feedback.setIdentitiesAttr(b.getArrayAttr(identities));
  return success();
}

/// The function that takes a total through one tick.
Solver::Call Solver::addStep(const Field &field) {
  auto [slice, inputs] = tick.slice(field);
  llvm::Function *function =
      tick.addFunction(feedback.getId() + "_total", inputs.size() + 2, code);
  SmallVector<llvm::Value *> arguments(
      llvm::make_pointer_range(function->args()));
  llvm::Value *result = arguments.pop_back_val();
  arguments.front() = code.CreateLoad(field.type, arguments.front());
  code.CreateStore(code.CreateCall(slice, arguments), result);
  return {function->getName().str(), inputs};
}

/// A counter's value after so many `ticks`.
llvm::Value *Solver::advance(const Field &field, llvm::Value *first,
                             llvm::Value *ticks, llvm::Value *step) {
  if (field.kind != Kind::Modular)
    return code.CreateAdd(
        first, code.CreateMul(code.CreateTrunc(ticks, field.type), step));
  // A block has at most ForSyDeMaxRecurrentTicks, so nothing overflows unless
  // the modulus is a power of two. Remainders of 32 bits can be vectorised.
  bool isNarrow = field.modulus <= UINT32_MAX / (field.step + 1);
  llvm::IntegerType *type = code.getIntNTy(isNarrow ? 32 : 64);
  llvm::Value *modulus = llvm::ConstantInt::get(type, field.modulus);
  ticks = code.CreateTrunc(ticks, type);
  if (isNarrow && field.step != 1)
    ticks = code.CreateURem(ticks, modulus);
  llvm::Value *sum = code.CreateAdd(
      code.CreateZExtOrTrunc(first, type),
      code.CreateMul(ticks, llvm::ConstantInt::get(type, field.step)));
  return code.CreateZExtOrTrunc(code.CreateURem(sum, modulus), field.type);
}

Solver::Patch Solver::addPatch(unsigned state, bool dissolves) {
  Patch patch;
  SmallVector<std::pair<const Field *, TickFunction::Slice>> counters;
  bool holds = false;
  for (const Field &field : tick.fields) {
    if (field.state != state)
      continue;
    holds |= field.kind == Kind::Held;
    if (isTotal(field)) {
      patch.totals.emplace_back(&field, addStep(field));
    } else if (isCounter(field)) {
      counters.emplace_back(&field, tick.slice(field));
      patch.inputs.append(counters.back().second.inputs);
    }
  }
  if (!holds && counters.empty() && patch.totals.empty())
    return patch;

  llvm::Function *function = tick.addFunction(
      feedback.getId() + "_state",
      !dissolves + 2 + patch.totals.size() + patch.inputs.size() + 1, code);
  patch.callee = function->getName();
  llvm::Argument *next = function->arg_begin();
  llvm::Value *carried = dissolves ? nullptr : next++;
  llvm::Value *first = next++;
  llvm::Value *ticks = code.CreateLoad(code.getInt64Ty(), next++);
  llvm::Value *result = std::prev(function->arg_end());
  for (const Field &field : tick.fields)
    if (field.state == state && !isTotal(field) && !isCounter(field))
      store(load(field.kind == Kind::Held ? first : carried, field), result,
            field);
  for (const Field *field : llvm::make_first_range(patch.totals)) {
    llvm::Value *total = code.CreateLoad(field->type, next++);
    store(field->combine(code, load(first, *field), total), result, *field);
  }
  for (auto &[field, slice] : counters) {
    SmallVector<llvm::Value *> arguments = {
        llvm::ConstantInt::get(field->type, 0)};
    for (size_t count = slice.inputs.size(); count > 0; --count)
      arguments.push_back(next++);
    llvm::Value *step = code.CreateCall(slice.function, arguments);
    store(advance(*field, load(first, *field), ticks, step), result, *field);
  }
  return patch;
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

/// A map whose call gets `first` and then its own inputs.
plan::MapOp Solver::createMap(const Call &call, ArrayRef<Input> first,
                              Value like) {
  SmallVector<Value> signals;
  SmallVector<Attribute> accesses;
  SmallVector<Type> tokens;
  for (const Input &input : llvm::concat<const Input>(first, call.inputs)) {
    signals.push_back(input.signal);
    accesses.push_back(input.access);
    tokens.push_back(input.token);
  }
  auto map = create<plan::MapOp>(like.getType(), shape, signals,
                                 b.getArrayAttr(accesses));
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&map.getRegion(), {}, tokens,
                              SmallVector<Location>(tokens.size(), b.getLoc()));
  YieldOp::create(b, CallOp::create(b, getPiece(like).getTokenType(),
                                    call.callee, body->getArguments())
                         .getResults());
  return map;
}

/// A feedback that gives, at each tick, what the block's earlier ticks have
/// added to a total. So it needs no state that outlasts the block.
FeedbackOp Solver::createTotal(const Field &field, const Call &step) {
  auto type = SignalType::get(feedback.getLanes(),
                              b.getIntegerType(field.type->getBitWidth()));
  BufferOp start = symbols.addBuffer(
      b.getLoc(), step.callee + "_start", BufferKind::Constant, type,
      DenseElementsAttr::get(getTokenAttr(type).getType(),
                             field.getIdentity(field.type->getBitWidth())));
  BufferOp next =
      symbols.addBuffer(b.getLoc(), step.callee, BufferKind::Work, type);
  next.setOfAttr(SymbolRefAttr::get(start));
  auto total = create<FeedbackOp>(type, feedback.getLanes(),
                                  b.getArrayAttr(SymbolRefAttr::get(next)));
  OpBuilder::InsertionGuard guard(b);
  Value state =
      b.createBlock(&total.getRegion(), {}, type, b.getLoc())->getArgument(0);
  Value following = createMap(step, getOwn(state), state).getResult(0);
  plan::YieldOp::create(b, ValueRange{following, state});
  return total;
}

/// Leaves plain maps, and a delay line that nothing reads to save each state.
void Solver::dissolve() {
  Block &body = *feedback.getBody();
  OperandRange yielded = body.back().getOperands();
  b.setInsertionPoint(feedback);
  for (Operation &member :
       llvm::make_early_inc_range(body.without_terminator()))
    member.moveBefore(feedback);
  for (auto [number, next] :
       llvm::enumerate(feedback.getNext().getAsValueRange<FlatSymbolRefAttr>()))
    create<plan::DelayLineOp>(yielded[number].getType(), yielded[number], next,
                              /*clock=*/nullptr);
  feedback.replaceAllUsesWith(yielded.drop_front(body.getNumArguments()));
  feedback.erase();
}

FailureOr<SmallVector<FeedbackOp>> Solver::split(bool dissolves) {
  Block &body = *feedback.getBody();
  SmallVector<Patch> patches;
  for (unsigned state = 0; state < body.getNumArguments(); ++state)
    patches.push_back(addPatch(state, dissolves));
  if (failed(tick.import()))
    return failure();

  auto scalar = SignalType::get(1, b.getI64Type());
  auto whole = AccessAttr::get(
      b.getContext(),
      AffineMap::get(1 + shape.size(), 0, b.getAffineDimExpr(0)), {}, {},
      std::nullopt, {});
  Input ticks{create<plan::TickOp>(scalar, /*first=*/Value()), whole,
              scalar.getTokenType()};
  SmallVector<FeedbackOp> totals;
  for (auto [state, patch] : llvm::zip_equal(body.getArguments(), patches)) {
    if (patch.callee.empty())
      continue;
    getState(state.getArgNumber()).setRecurrent(true);
    b.setInsertionPoint(feedback);
    SmallVector<Input> first;
    if (!dissolves)
      first.push_back(getOwn(state));
    first.push_back(getOwn(plan::SourceOp::create(
        b, state.getType(), getState(state.getArgNumber()).getSymName())));
    first.push_back(ticks);
    for (auto &[field, step] : patch.totals) {
      totals.push_back(createTotal(*field, step));
      first.push_back(getOwn(totals.back().getResult(0)));
    }
    b.setInsertionPointToStart(&body);
    plan::MapOp map = createMap(patch, first, state);
    state.replaceAllUsesExcept(map.getResult(0), map);
  }
  if (dissolves)
    dissolve();
  return totals;
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

namespace {
struct SolveFeedback : forsyde::impl::SolveFeedbackPassBase<SolveFeedback> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<plan::PlanDialect>();
    analysis::getTranslationDialects(registry);
    analysis::getImportDialects(registry);
  }

  void runOnOperation() override {
    plan::Symbols symbols(getOperation());
    for (auto program : getOperation().getOps<plan::ProgramOp>())
      for (FeedbackOp feedback : llvm::to_vector(program.getOps<FeedbackOp>()))
        if (isCandidate(feedback))
          solve(feedback, symbols, kMaxRounds);
  }

  bool isCandidate(FeedbackOp feedback);
  void solve(FeedbackOp feedback, plan::Symbols &symbols, int rounds);
};
} // namespace

bool SolveFeedback::isCandidate(FeedbackOp feedback) {
  if (plan::isDynamic(feedback))
    return false;
  int64_t bytes = 0;
  for (Value state : feedback.getBody()->getArguments())
    bytes += getSignalType(state).getTokenBytes();
  auto shapes =
      llvm::map_to_vector(feedback.getOps<plan::MapOp>(),
                          [](plan::MapOp map) { return map.getShape(); });
  if (feedback.getCombine() || feedback.getLanes() > maxLanes ||
      bytes > maxStateBytes * feedback.getLanes() || shapes.empty() ||
      !llvm::all_equal(shapes) || getPurity(feedback) != Purity::Portable)
    return false;
  return llvm::any_of(feedback.getBody()->getArguments(), [](Value state) {
    return llvm::any_of(getNumbers(getSignalType(state).getElementType()),
                        [](Number number) { return number.type.isInteger(); });
  });
}

void SolveFeedback::solve(FeedbackOp feedback, plan::Symbols &symbols,
                          int rounds) {
  std::unique_ptr<TickFunction> tick = TickFunction::create(feedback, symbols);
  if (!tick)
    return;
  Solver solver(feedback, *tick, symbols);
  size_t counters = 0, totals = 0, held = 0;
  bool isScan = true, awaitsHeld = false;
  for (const Field &field : tick->fields) {
    counters += solver.isCounter(field);
    totals += solver.isTotal(field);
    awaitsHeld |= solver.awaitsHeld(field);
    held += field.kind == Kind::Held;
    isScan &= field.kind != Kind::Opaque && field.kind != Kind::Modular;
  }
  if (isScan && totals != 0) {
    numTotals += succeeded(solver.makeScan()) ? counters + totals : 0;
    return;
  }
  bool dissolves = counters + held == tick->fields.size();
  if (!dissolves && ((counters + totals == 0 && !awaitsHeld) || rounds == 0))
    return;
  // A CPU runs a loop of integers faster than it would run several scans.
  if (totals != 0 &&
      feedback->getParentOfType<plan::ProgramOp>().getTarget() ==
          plan::Target::CPU &&
      llvm::all_of(tick->fields, [](Field &field) { return field.isInteger; }))
    return;
  FailureOr<SmallVector<FeedbackOp>> scans = solver.split(dissolves);
  if (failed(scans))
    return;
  numCounters += counters;
  for (FeedbackOp scan : *scans)
    solve(scan, symbols, /*rounds=*/0);
  if (!dissolves)
    solve(feedback, symbols, rounds - 1);
}
