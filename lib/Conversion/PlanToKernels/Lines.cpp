//===- Lines.cpp - Results that neighbouring items share ------------------===//

#include "Lines.h"

#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Fewer calls cost no more than a store and their loads.
constexpr size_t kMinSites = 3;
/// What a kernel's lines may take of the stack, and of the cache.
constexpr int64_t kMaxLineBytes = 65536;
/// Shifts that lie further apart are in different rows.
constexpr int64_t kMaxRowGap = 64;

/// The call that fills the local `value`, if nothing else writes to it.
static CallOp getOnlyWriter(Value value) {
  if (!value.getDefiningOp<LocalOp>())
    return {};
  CallOp writer;
  for (Operation *user : value.getUsers()) {
    auto call = dyn_cast<CallOp>(user);
    auto copy = dyn_cast<CopyOp>(user);
    if (call ? !llvm::is_contained(call.getOutputs(), value)
             : copy && copy.getTarget() != value)
      continue;
    if (!call || writer || call.getOutputs().size() != 1)
      return {};
    writer = call;
  }
  return writer;
}

/// Numbers what the calls compute, as common subexpressions are found, but up
/// to a shift. A computation comes after those that it reads.
std::vector<Lines::Sites> Lines::findSites() {
  struct Term {
    int64_t number;
    /// Unset if all items get the same.
    std::optional<int64_t> shift;
  };
  std::map<std::pair<const void *, std::vector<int64_t>>, int64_t> numbers;
  auto getNumber = [&](const void *origin, const std::vector<int64_t> &key) {
    return numbers.try_emplace({origin, key}, numbers.size()).first->second;
  };
  DenseMap<Value, Term> terms;
  for (Value buffer : main.getArguments().slice(KernelOp::FirstBuffer,
                                                kernel.getReads().size())) {
    const void *origin = buffer.getAsOpaquePointer();
    terms[buffer] = {getNumber(origin, {0}), std::nullopt};
    for (Operation *user : buffer.getUsers()) {
      APInt offset;
      if (auto piece = dyn_cast<PieceOp>(user))
        terms[piece] = {getNumber(origin, {}), piece.getShift()};
      else if (auto slice = dyn_cast<SliceOp>(user);
               slice && matchPattern(slice.getOffset(), m_ConstantInt(&offset)))
        terms[slice] = {getNumber(origin, {offset.getSExtValue()}),
                        std::nullopt};
    }
  }

  std::vector<Sites> sites;
  for (CallOp call : main.getOps<CallOp>()) {
    if (call.getOutputs().empty() ||
        getOnlyWriter(call.getOutputs()[0]) != call ||
        !llvm::all_of(call.getInputs(),
                      [&](Value input) { return terms.contains(input); }))
      continue;
    std::optional<int64_t> shift;
    std::vector<int64_t> key;
    for (Value input : call.getInputs()) {
      const Term &term = terms.at(input);
      shift = shift ? shift : term.shift;
      key.insert(key.end(),
                 {term.number, term.shift ? *term.shift - *shift : 0});
    }
    int64_t number = getNumber(call.getCalleeAttr().getAsOpaquePointer(), key);
    terms[call.getOutputs()[0]] = {number, shift};
    sites.resize(numbers.size());
    if (shift)
      sites[number].emplace_back(*shift, call);
  }
  return sites;
}

/// Clones what computes `value`, unless it has been cloned already.
static void cloneSlice(Value value, OpBuilder &b, IRMapping &mapping) {
  if (mapping.contains(value))
    return;
  Operation *op = value.getDefiningOp();
  CallOp writer = getOnlyWriter(value);
  for (Value operand : writer ? writer.getInputs() : op->getOperands())
    cloneSlice(operand, b, mapping);
  b.clone(*op, mapping);
  if (writer)
    b.clone(*writer, mapping);
}

bool Lines::tryToAdd(ArrayRef<Sites::value_type> sites) {
  if (sites.size() < kMinSites)
    return false;
  auto [firstShift, first] = sites.front();
  Line &line = lines.emplace_back();
  line.piece = cast<RefType>(first.getOutputs()[0].getType());
  line.firstShift = firstShift;
  line.span = sites.back().first - firstShift;
  int64_t needed = line.getCapacity() * line.piece.getBytes();
  if (needed > kMaxLineBytes - bytes) {
    lines.pop_back();
    return false;
  }
  bytes += needed;
  Value buffer = buffers.addArgument(line.piece, first.getLoc());

  IRMapping mapping;
  for (Value argument : main.getArguments())
    mapping.map(argument,
                line.fill.addArgument(argument.getType(), argument.getLoc()));
  OpBuilder b(kernel.getContext());
  b.setInsertionPointToEnd(&line.fill);
  for (Value input : first.getInputs())
    cloneSlice(input, b, mapping);
  mapping.map(
      first.getOutputs()[0],
      PieceOp::create(b, first.getLoc(), line.piece, buffer, firstShift));
  b.clone(*first, mapping);

  for (auto [shift, call] : sites) {
    Value local = call.getOutputs()[0];
    b.setInsertionPoint(call);
    local.replaceAllUsesWith(
        PieceOp::create(b, call.getLoc(), line.piece, buffer, shift));
    call.erase();
    local.getDefiningOp()->erase();
  }
  return true;
}

Lines::Lines(KernelOp kernel) : kernel(kernel), main(getMainBlock(kernel)) {
  if (kernel.getSchedule() != Schedule::Parallel || kernel.getTeam() > 1 ||
      kernel.getInterior().empty())
    return;
  for (Value argument : main.getArguments())
    buffers.addArgument(argument.getType(), argument.getLoc());

  // The last of a chain of calls gets the line, and takes the others with it.
  std::vector<Sites> computations = findSites();
  for (Sites &sites : llvm::reverse(computations)) {
    llvm::erase_if(sites, [](Sites::value_type site) {
      Value local = site.second.getOutputs()[0];
      bool isUnread = local.hasOneUse();
      if (isUnread) {
        site.second.erase();
        local.getDefiningOp()->erase();
      }
      return isUnread;
    });
    llvm::sort(sites, llvm::less_first());
    if (tryToAdd(sites))
      continue;
    for (size_t begin = 0, end = 1; begin < sites.size(); ++end) {
      if (end < sites.size() &&
          sites[end].first - sites[end - 1].first <= kMaxRowGap)
        continue;
      tryToAdd(ArrayRef(sites).slice(begin, end - begin));
      begin = end;
    }
  }
}

Lines::~Lines() { buffers.dropAllDefinedValueUses(); }

std::optional<size_t> Lines::find(unsigned argument) const {
  if (argument < main.getNumArguments())
    return std::nullopt;
  return argument - main.getNumArguments();
}
