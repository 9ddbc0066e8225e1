//===- Constructors.cpp - Reading one leaf process ------------------------===//

#include "Constructors.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;

namespace {

/// The families of constructors that have a name.
enum Family : uint8_t { Plain = 1, Strict = 2, Dataflow = 4, F2cc = 8 };

struct Constructor {
  StringRef name;
  Kind kind;
  unsigned families;
  /// A number of ports, or kSome or kAny.
  int inputs, outputs;
  /// Those that must be there, apart from rates.
  std::array<StringRef, 3> arguments = {};
};

} // namespace

constexpr int kSome = -1, kAny = -2;
constexpr unsigned kSY = Plain | Strict, kAll = kSY | Dataflow;

// clang-format off
constexpr Constructor kConstructors[] = {
    {"comb", Kind::Comb, kAll, 1, 1, {"_func"}},
    {"comb2", Kind::Comb, kAll, 2, 1, {"_func"}},
    {"comb3", Kind::Comb, kAll, 3, 1, {"_func"}},
    {"comb4", Kind::Comb, kAll, 4, 1, {"_func"}},
    {"combX", Kind::CombX, kSY, kSome, 1, {"_func"}},
    {"combN", Kind::CombN, kSY, kAny, 1, {"_func"}},
    {"combMN", Kind::CombMN, kAll, kAny, kAny, {"_func"}},
    {"dpmap", Kind::DpMap, Strict, 1, 1, {"_func"}},
    {"dpreduce", Kind::DpReduce, Strict, 1, 1, {"_func"}},
    {"dpscan", Kind::DpScan, Strict, 1, 1, {"_func", "init_res"}},
    {"moore", Kind::Moore, kSY, 1, 1, {"_ns_func", "_od_func", "init_st"}},
    {"mealy", Kind::Mealy, kSY, 1, 1, {"_ns_func", "_od_func", "init_st"}},
    {"fill", Kind::Fill, Plain, 1, 1, {"def_val"}},
    {"hold", Kind::Hold, Plain, 1, 1, {"def_val"}},
    {"group", Kind::Group, kSY, 1, 1, {"samples"}},
    {"zip", Kind::Zip, kAll, 2, 1},
    {"zipX", Kind::ZipX, kSY | F2cc, kSome, 1},
    {"zipN", Kind::ZipN, kAll, kSome, 1},
    {"unzip", Kind::Unzip, kAll, 1, 2},
    {"unzipX", Kind::UnzipX, kSY | F2cc, 1, kSome},
    {"unzipN", Kind::UnzipN, kAll, 1, kSome},
    {"delay", Kind::Delay, kAll | F2cc, 1, 1, {"init_val"}},
    {"delayn", Kind::DelayN, kAll, 1, 1, {"init_val", "n"}},
    {"constant", Kind::Constant, kAll, 0, 1, {"init_val", "take"}},
    {"source", Kind::Source, kAll, 0, 1, {"_func", "init_val", "take"}},
    {"vsource", Kind::VSource, kAll, 0, 1, {"in_vec"}},
    {"file_source", Kind::FileSource, Plain | Dataflow, 0, 1,
     {"_func", "file_name"}},
    {"sink", Kind::Sink, kAll, 1, 0, {"_func"}},
    {"file_sink", Kind::FileSink, Plain | Dataflow, 1, 0,
     {"_func", "file_name"}},
    {"fanout", Kind::Fanout, Plain | Dataflow, 1, 1},
    {"comb", Kind::Comb, F2cc, kSome, 1, {"_func"}},
    {"fanout", Kind::Fanout, F2cc, 1, kSome},
};
// clang-format on

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

/// In UTF-8, how the private code points U+E000 to U+E0FF begin.
constexpr char kEscapeLead = '\xEE';

std::string systemc::protectValues(StringRef contents) {
  constexpr StringRef kValueNames[] = {"init_val", "init_st", "init_res",
                                       "def_val", "in_vec"};
  constexpr StringRef kMark = "\" value=";
  std::string result;
  for (size_t at; (at = contents.find(kMark)) != StringRef::npos;) {
    StringRef name = contents.take_front(at).rsplit('"').second;
    result += contents.take_front(at + kMark.size() + 1);
    StringRef quote = contents.substr(at + kMark.size(), 1);
    contents = contents.substr(at + kMark.size() + 1);
    StringRef value = contents.take_front(contents.find(quote));
    if (!llvm::is_contained(kValueNames, name) || value == contents ||
        (quote != "\"" && quote != "'"))
      continue;
    for (char c : value)
      result += llvm::isPrint(c)
                    ? std::string(1, c)
                    : "&#xE0" + llvm::toHex(StringRef(&c, 1)) + ";";
    // Later elements keep their lines.
    result += quote.str() + std::string(value.count('\n'), '\n');
    contents = contents.drop_front(value.size() + 1);
  }
  return result += contents;
}

static std::string restoreValue(StringRef value) {
  std::string result;
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] == kEscapeLead && (value[i + 1] & 0x3C) == 0) {
      result += char((value[i + 1] & 3) << 6 | (value[i + 2] & 0x3F));
      i += 2;
    } else {
      result += value[i];
    }
  }
  return result;
}

FailureOr<StringRef> systemc::requireAttribute(const XmlElement &element,
                                               StringRef key) {
  StringRef value = element.getAttribute(key).value_or("").trim();
  if (value.empty())
    return emitError(element.loc) << "element '" << element.name
                                  << "' needs the attribute '" << key << "'";
  return value;
}

LogicalResult systemc::readPort(const XmlElement &element, Port &port) {
  FailureOr<StringRef> name, type, direction;
  if (failed(name = requireAttribute(element, "name")) ||
      failed(type = requireAttribute(element, "type")) ||
      failed(direction = requireAttribute(element, "direction")))
    return failure();
  port.name = *name;
  port.loc = element.loc;
  port.type = *type;
  port.isInput = *direction == "in";
  if (!port.isInput && *direction != "out")
    return port.emitError()
           << "the direction must be 'in' or 'out', not '" << *direction << "'";
  if (std::optional<StringRef> size = element.getAttribute("size"))
    if (size->trim().getAsInteger(10, port.bytes.emplace()) || *port.bytes < 1)
      return port.emitError()
             << "the size must be a positive number of bytes, not '" << *size
             << "'";
  return success();
}

static InFlightDiagnostic complain(const Process &process,
                                   const Argument &argument) {
  return emitError(argument.loc)
         << process.describe() << ": '" << argument.name << "' ";
}

//===----------------------------------------------------------------------===//
// Rates
//===----------------------------------------------------------------------===//

static FailureOr<SmallVector<int64_t>> parseRates(const Process &process,
                                                  const Argument &argument) {
  StringRef text = StringRef(argument.value).trim();
  if (text.starts_with("[") && text.ends_with("]"))
    text = text.drop_front().drop_back().trim();
  SmallVector<int64_t> rates;
  if (!text.empty())
    for (StringRef item : llvm::split(text, ','))
      if (item.trim().getAsInteger(10, rates.emplace_back()) ||
          rates.back() < 1)
        return complain(process, argument)
               << "has the rate '" << item.trim()
               << "', but a rate is a whole number of tokens, at least 1";
  return rates;
}

/// Reads the list `itoks`, or else `i1toks` and so on; likewise for outputs.
static FailureOr<SmallVector<int64_t>>
readRates(const Process &process, StringRef side, size_t count, bool isFixed) {
  if (const Argument *list = process.getArgument((side + "toks").str());
      list && !isFixed)
    return parseRates(process, *list);
  SmallVector<int64_t> rates;
  for (size_t number = 1; number <= count; ++number) {
    std::string key = llvm::formatv("{0}{1}toks", side, number);
    const Argument *argument = process.getArgument(key);
    if (!argument && !isFixed)
      return process.emitError() << "has no rate '" << key << "'";
    FailureOr<SmallVector<int64_t>> rate =
        argument ? parseRates(process, *argument) : SmallVector<int64_t>{1};
    if (failed(rate))
      return failure();
    if (rate->size() != 1 || (isFixed && rate->front() != 1))
      return complain(process, *argument)
             << "must be " << (isFixed ? "1" : "one number");
    rates.push_back(rate->front());
  }
  return rates;
}

static LogicalResult setRates(Process &process, LeafFacts &facts) {
  auto isOneOf = [&](std::initializer_list<Kind> kinds) {
    return llvm::is_contained(kinds, process.kind);
  };
  FailureOr<SmallVector<int64_t>> consumed, produced;
  if (failed(consumed = readRates(process, "i", process.inputs.size(),
                                  !isOneOf({Kind::Comb, Kind::CombMN, Kind::Zip,
                                            Kind::ZipN}))) ||
      failed(produced = readRates(process, "o", process.outputs.size(),
                                  !isOneOf({Kind::Comb, Kind::CombMN,
                                            Kind::Unzip, Kind::UnzipN}))))
    return failure();
  auto fit = [&](ArrayRef<int64_t> inputs, ArrayRef<int64_t> outputs) {
    return inputs.size() == process.inputs.size() &&
           outputs.size() == process.outputs.size();
  };
  if (process.kind == Kind::CombMN && process.getArgument("itoks")) {
    bool fitsSwapped = fit(*produced, *consumed);
    if (fitsSwapped != fit(*consumed, *produced))
      facts.hasSwappedRates = fitsSwapped;
    if (facts.hasSwappedRates == true)
      std::swap(*consumed, *produced);
    facts.hasDoubtfulRates = !facts.hasSwappedRates && *consumed != *produced;
  }
  if (!fit(*consumed, *produced))
    return process.emitError()
           << "has rates for " << consumed->size() << " in and "
           << produced->size() << " out ports, but " << process.inputs.size()
           << " in and " << process.outputs.size() << " out ports";
  for (auto [port, rate] : llvm::zip(process.inputs, *consumed))
    port.rate = rate;
  for (auto [port, rate] : llvm::zip(process.outputs, *produced))
    port.rate = rate;
  return success();
}

//===----------------------------------------------------------------------===//
// Leaves
//===----------------------------------------------------------------------===//

static FailureOr<MoC> readMoC(const XmlElement &element,
                              const Process &process) {
  FailureOr<StringRef> text = requireAttribute(element, "moc");
  if (failed(text))
    return failure();
  std::string moc = text->lower();
  if (moc == "sy" || moc == "sdf")
    return moc == "sy" ? MoC::SY : MoC::SDF;
  StringRef what = llvm::StringSwitch<StringRef>(moc)
                       .Case("sadf", "scenario-aware dataflow")
                       .Case("ut", "untimed")
                       .Cases({"de", "dde"}, "discrete-event")
                       .Case("dt", "discrete-time")
                       .Case("ct", "continuous-time")
                       .Case("mi", "an interface between models of computation")
                       .Default("of an unknown model of computation");
  return emitError(element.loc)
         << process.describe() << ": '" << process.constructor << "' is "
         << what << " (" << text->upper()
         << "); only synchronous (SY) and synchronous dataflow (SDF) models "
            "can be compiled";
}

static const Constructor *findConstructor(Process &process,
                                          const LeafFacts &facts) {
  auto find = [](StringRef name, Family family) -> const Constructor * {
    for (const Constructor &constructor : kConstructors)
      if ((constructor.families & family) &&
          constructor.name.equals_insensitive(name))
        return &constructor;
    return nullptr;
  };
  StringRef name = process.constructor;
  if (facts.isF2cc)
    return find(name.contains_insensitive("comb") ? "comb" : name, F2cc);
  process.isStrict = facts.moc == MoC::SDF;
  if (const Constructor *found =
          find(name, process.isStrict ? Dataflow : Plain))
    return found;
  if (process.isStrict || !name.consume_front("s"))
    return nullptr;
  process.isStrict = true;
  return find(name, Strict);
}

std::optional<Kind> systemc::findKind(StringRef name) {
  if (!name.consume_front("make_"))
    name.consume_front("add_");
  for (const Constructor &constructor : kConstructors)
    if (name == constructor.name ||
        ((constructor.families & Strict) && name.starts_with("s") &&
         name.drop_front() == constructor.name))
      return constructor.kind;
  return std::nullopt;
}

static LogicalResult checkPorts(const Process &process, StringRef direction,
                                size_t found, int wanted) {
  if (wanted == kAny || (wanted == kSome ? found > 0 : int(found) == wanted))
    return success();
  return process.emitError()
         << "'" << process.constructor << "' needs "
         << (wanted == kSome ? "at least 1" : std::to_string(wanted)) << " "
         << direction << (wanted == kSome || wanted == 1 ? " port" : " ports")
         << ", but has " << found;
}

/// For f2cc, the number that ends a port's name selects the parameter.
static LogicalResult sortByNumber(Process &process) {
  std::vector<Port> sorted(process.inputs.size());
  for (Port &port : process.inputs) {
    StringRef name = port.name;
    size_t number = 0;
    if (name.substr(name.rtrim("0123456789").size()).getAsInteger(10, number) ||
        number < 1 || number > sorted.size() || sorted[number - 1].loc)
      return port.emitError()
             << "the names of the in ports must end with the numbers of their "
                "parameters, 1 to "
             << sorted.size();
    sorted[number - 1] = std::move(port);
  }
  process.inputs = std::move(sorted);
  return success();
}

static LogicalResult readArguments(const XmlElement &element,
                                   const Constructor &constructor, bool isF2cc,
                                   Process &process) {
  for (const XmlElement *child : element.select("argument")) {
    // f2cc goes by position.
    FailureOr<StringRef> name = isF2cc && process.arguments.empty()
                                    ? constructor.arguments[0]
                                    : requireAttribute(*child, "name");
    if (failed(name))
      return failure();
    std::optional<StringRef> value = child->getAttribute("value");
    Argument argument{name->str(), restoreValue(value.value_or("")),
                      child->loc};
    if (!value || process.getArgument(*name))
      return complain(process, argument)
             << (value ? "is given twice" : "has no value");
    process.arguments.push_back(std::move(argument));
  }
  process.count = constructor.kind == Kind::Delay;
  for (StringRef name : constructor.arguments) {
    const Argument *argument = process.getArgument(name);
    if (!argument && !name.empty())
      return emitError(element.loc)
             << process.describe() << ": '" << process.constructor
             << "' needs the argument '" << name << "'";
    if (name != "n" && name != "samples" && name != "take")
      continue;
    uint64_t count = 0, least = name == "samples";
    if (StringRef(argument->value).trim().getAsInteger(10, count) ||
        count < least || (name != "take" && count > UINT32_MAX))
      return complain(process, *argument)
             << "must be a count, at least " << least << ", not '"
             << argument->value << "'";
    // No run gets that far.
    process.count = count > INT64_MAX / 2 ? 0 : int64_t(count);
  }
  return success();
}

FailureOr<LeafFacts> systemc::readLeaf(const XmlElement &leaf,
                                       Process &process) {
  if (llvm::range_size(leaf.select("process_constructor")) != 1)
    return process.emitError() << "needs exactly one 'process_constructor'";
  const XmlElement &element = *leaf.selectFirst("process_constructor");
  FailureOr<StringRef> name = requireAttribute(element, "name");
  if (failed(name))
    return failure();
  process.constructor = *name;
  FailureOr<MoC> moc = readMoC(element, process);
  if (failed(moc))
    return failure();

  LeafFacts facts;
  facts.moc = *moc;
  facts.isF2cc = *moc == MoC::SY && element.getAttribute("cost");
  const Constructor *constructor = findConstructor(process, facts);
  if (!constructor)
    return emitError(element.loc)
           << process.describe() << ": the "
           << (facts.isF2cc      ? "f2cc"
               : *moc == MoC::SY ? "SY"
                                 : "SDF")
           << " constructor '" << *name << "' is not supported";
  process.kind = constructor->kind;

  bool isFromSecondEdition = false;
  for (const XmlElement *child : leaf.select("port")) {
    Port port;
    port.process = &process;
    if (failed(readPort(*child, port)))
      return failure();
    isFromSecondEdition |= child->getAttribute("moc") == "ut";
    facts.isBefore2022 |= !child->getAttribute("moc");
    (port.isInput ? process.inputs : process.outputs).push_back(port);
  }
  if (failed(checkPorts(process, "in", process.inputs.size(),
                        constructor->inputs)) ||
      failed(checkPorts(process, "out", process.outputs.size(),
                        constructor->outputs)) ||
      failed(readArguments(element, *constructor, facts.isF2cc, process)) ||
      (facts.isF2cc && process.kind == Kind::Comb &&
       failed(sortByNumber(process))))
    return failure();
  for (std::vector<Port> *ports : {&process.inputs, &process.outputs})
    for (auto [index, port] : llvm::enumerate(*ports))
      port.index = index;

  // Only ForSyDe-SystemC II calls the ports of an SDF process untimed.
  if (isFromSecondEdition)
    facts.hasSwappedRates = false;
  if (*moc == MoC::SDF && failed(setRates(process, facts)))
    return failure();
  return facts;
}
