//===- Arguments.cpp - The functions and values of processes --------------===//

#include "Arguments.h"
#include "Code.h"
#include "Types.h"
#include "forsyde/Import/C/Words.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/CharInfo.h"
#include "llvm/Support/FormatVariadic.h"

using namespace forsyde;
using namespace forsyde::systemc;
using llvm::ArrayRef;
using llvm::formatv;
using llvm::StringRef;
using llvm::Twine;
using mlir::LogicalResult;

static std::string shorten(StringRef text) {
  constexpr size_t kShown = 40;
  return (text.take_front(kShown) + (text.size() > kShown ? "..." : "")).str();
}

//===----------------------------------------------------------------------===//
// The code of constructors
//===----------------------------------------------------------------------===//

std::string Arguments::getKey(const Origin &origin) const {
  return origin.words.front().loc.printToString(
      unit->clang->getASTContext().getSourceManager());
}

std::optional<Slice> Arguments::getSlice(const Origin &origin, StringRef type) {
  std::string key = getKey(origin);
  if (!origin.rival.empty())
    lessons.unusable.try_emplace(
        key, "another call may make the process instead, and passes '" +
                 shorten(origin.rival.str()) + "'");
  if (lessons.unusable.contains(key))
    return std::nullopt;
  llvm::Expected<Slice> slice =
      makeSlice(origin, type, makeStateName(origin.name), bodies);
  if (slice)
    return *slice;
  lessons.unusable[key] = toString(slice.takeError());
  return std::nullopt;
}

clang::Decl *Arguments::parseSlice(const Origin &origin, const Twine &code,
                                   Scope scope, bool isKept) {
  mlir::ScopedDiagnosticHandler keep(
      network.loc.getContext(), [&](mlir::Diagnostic &error) {
        lessons.unusable.try_emplace(
            getKey(origin), "apart from its module, it gives: " + error.str());
        lessons.mustRetry = true;
      });
  return parse(code, {unit->clang->locate(origin.words.front().loc), "", scope},
               isKept);
}

void Arguments::explainUnusable(mlir::InFlightDiagnostic &error,
                                const Origin &origin) {
  error.attachNote(unit->clang->locate(origin.words.front().loc))
      << "what the constructor passes cannot be used, because "
      << lessons.unusable.lookup(getKey(origin));
}

std::string Arguments::addBytes(Task &task, int64_t size, StringRef type) {
  task.bytes.resize(size);
  std::string name = makeName("bytes");
  task.array = formatv("alignas({0}) extern const unsigned char {1}[{2}]", type,
                       name, size + 1);
  parse("namespace { " + task.array + "; }", {network.loc, "", Scope::File});
  return formatv("reinterpret_cast<const {0} *>({1})", type, name);
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

/// Without `.ns` or `.od`, a binding for a state machine replaces the function
/// of the same name, or else the one that the XML does not settle.
const std::string *Arguments::findFunctionBinding(const Process &process,
                                                  StringRef key) {
  const std::string *exact =
      findBinding(options.functions, getBindingName(process.name, key));
  const std::string *bare = findBinding(options.functions, process.name);
  if (exact || !bare)
    return exact;
  auto getScore = [&](StringRef which) {
    StringRef name = process.getArgument(which)->value;
    return std::pair(llvm::is_contained(getWords(*bare), name),
                     !unit->declarations->isUnique(name, process, which));
  };
  auto own = getScore(key),
       other = getScore(key == "_ns_func" ? "_od_func" : "_ns_func");
  if (own == other && key == "_ns_func") {
    process.emitError() << "it has two functions; bind " << process.name
                        << ".ns or " << process.name << ".od";
    hasFailed = true;
  }
  return own > other ? bare : nullptr;
}

const Callee *Arguments::findNamed(ArrayRef<StringRef> names,
                                   const Process &process, StringRef key) {
  const Declarations &declarations = *unit->declarations;
  mlir::FailureOr<Callee> callee = declarations.findFunction(
      declarations.isUnique(names.front(), process, key) ? names.front()
                                                         : names.back(),
      process, key);
  if (failed(callee))
    return nullptr;
  return &callees.try_emplace(callee->expression, *callee).first->second;
}

/// Whether `type` is that of a lambda whose captures are constant plain data.
static bool isPlainClosure(clang::QualType type, mlir::Location loc) {
  const clang::CXXRecordDecl *closure = type->getAsCXXRecordDecl();
  return closure && closure->isLambda() &&
         closure->getLambdaCallOperator()->isConst() &&
         llvm::all_of(closure->fields(), [&](const clang::FieldDecl *field) {
           return describeType(field->getType(), field->getASTContext(), loc)
               .isPlain();
         });
}

const Callee *Arguments::takeCallee(const Origin &origin,
                                    const Process &process, StringRef key) {
  if (const Callee *shared = sharedCallees.lookup(getKey(origin));
      shared && origin.rival.empty())
    return shared;
  std::optional<Slice> slice = getSlice(origin, /*type=*/"");
  if (!slice)
    return nullptr;
  // All the processes of one lambda share its static variables.
  if (slice->isSpecific && origin.words.hasAny("static")) {
    lessons.unusable[getKey(origin)] =
        "it has static variables, and differs from process to process";
    return nullptr;
  }
  StringRef first = origin.words.front().text;
  if (slice->isName && unit->declarations->isUnique(first, process, key))
    return findNamed(first, process, key);

  std::string name = makeName("function");
  parseSlice(origin, slice->code, Scope::FileWithMacros, /*isKept=*/true);
  const auto *alias = llvm::cast_if_present<clang::TypeAliasDecl>(parseSlice(
      origin, formatv("using {0} = decltype({1});", name, slice->expression),
      Scope::File, /*isKept=*/true));
  if (!alias)
    return nullptr;
  clang::QualType type = alias->getUnderlyingType().getCanonicalType();
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  bool isConstant = !record || isPlainClosure(type, process.loc);
  Callee &callee = callees[name];
  callee = {slice->expression,
            origin.words.hasAny("{") ? process.name : origin.words.str(),
            unit->clang->locate(origin.words.front().loc)};
  if (!slice->isSpecific && (isConstant || record->isEmpty()))
    sharedCallees[getKey(origin)] = &callee;
  if (slice->isClosed)
    return &callee;

  // The bytes of captures are constants to LLVM, whatever has computed them.
  Task &task = tasks.emplace_back();
  task.symbol = makeName("task");
  task.process = &process;
  task.origin = getKey(origin);
  if (record && isConstant) {
    int64_t size =
        alias->getASTContext().getTypeSizeInChars(type).getQuantity();
    callee.expression = "(*" + addBytes(task, size, name) + ")";
  } else {
    callee.expression = "::" + makeStateName(process.name);
    parseSlice(origin,
               formatv("static auto {0} = {1};",
                       StringRef(callee.expression).drop_front(2),
                       slice->expression),
               Scope::File, /*isKept=*/true);
  }
  parseSlice(origin,
             formatv("FORSYDE_ENTRY bool {0}(void *bytes) {{\n"
                     "  const auto function = {1};\n"
                     "  __builtin_memcpy(bytes, &function, {2});\n"
                     "  return true;\n}",
                     task.symbol, slice->expression, task.bytes.size()),
             Scope::File, /*isKept=*/false);
  return hasFailed ? nullptr : &callee;
}

const Callee *Arguments::findCallee(const Process &process, StringRef key) {
  const std::string *bound = findFunctionBinding(process, key);
  if (hasFailed)
    return nullptr;
  if (bound && !clang::isValidAsciiIdentifier(*bound)) {
    auto [entry, isNew] = callees.try_emplace(*bound);
    if (isNew) {
      entry->second = {makeName("function"), *bound, process.loc};
      parse(formatv("static const auto {0} = {1}\n;", entry->second.expression,
                    *bound),
            {process.loc, process.describe() + ", --bind",
             Scope::FileWithMacros});
    }
    return hasFailed ? nullptr : &entry->second;
  }
  if (bound)
    return findNamed({*bound}, process, key);

  auto names = getNames(process, key);
  std::optional<Origin> origin = sites->find(process, key);
  if (!origin)
    return findNamed(names, process, key);
  if (origin->isDoubtful) {
    mlir::InFlightDiagnostic error =
        process.emitError()
        << "its function may be '" << names.front() << "' or '"
        << shorten(origin->words.str()) << "'; choose one with --bind "
        << getBindingName(process.name, key) << "=FUNCTION";
    error.attachNote(unit->clang->locate(origin->words.front().loc))
        << "this call computes the name of its process";
    return nullptr;
  }
  if (const Callee *callee = takeCallee(*origin, process, key);
      callee || hasFailed)
    return callee;
  // A function that is handed on may well be the one that the XML names.
  if (origin->words.size() == 1 && origin->rival.empty() &&
      origin->others.empty() &&
      unit->declarations->isUnique(names.front(), process, key))
    return findNamed(names, process, key);
  mlir::InFlightDiagnostic error =
      mlir::emitError(process.getArgument(key)->loc)
      << process.describe() << ": its function is '"
      << shorten(origin->words.str()) << "'; give it with --bind "
      << getBindingName(process.name, key) << "=FUNCTION";
  explainUnusable(error, *origin);
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Arguments::ConstantEntry &Arguments::addEntry(const TokenType *type,
                                              const Process &process,
                                              int64_t count) {
  ConstantEntry &constant = constants.emplace_back();
  constant.type = type;
  constant.process = &process;
  constant.count = count;
  return constant;
}

std::string Arguments::addTask(ConstantEntry &constant, StringRef value,
                               bool isList, std::optional<StringRef> text) {
  const TokenType &type = *constant.type;
  Task &task = tasks.emplace_back();
  task.symbol = makeName("task");
  task.process = constant.process;
  std::string code = formatv("const auto &value = {0};\n", value);
  if (isList)
    code +=
        formatv("if (value.size() != {0})\nreturn false;\n", constant.count);
  if (type.isPlain()) {
    task.constant = &constant;
    std::string tokens = addBytes(
        task, type.getSignal().getTokenBytes() * constant.count, type.name);
    constant.expression = isList ? tokens : "(*" + tokens + ")";
    code += formatv("for (long i = 0; i != {0}; ++i)\n"
                    "new (static_cast<{1} *>(bytes) + i) {1}(value{2});\n",
                    constant.count, type.name, isList ? "[i]" : "");
  }
  // A character of zero ends the text in the XML too.
  if (text)
    code +=
        formatv("std::ostringstream text;\ntext << value;\n"
                "if (std::strcmp(text.str().c_str(), {0}))\nreturn false;\n",
                quote(*text));
  return formatv("FORSYDE_ENTRY bool {0}(void *bytes) {{\n{1}return true;\n}",
                 task.symbol, code);
}

const Constant *Arguments::takeConstant(const Origin &origin,
                                        const Process &process,
                                        const Argument &argument,
                                        const TokenType *type,
                                        std::optional<int64_t> count) {
  std::string key = getKey(origin) + type->name + argument.value;
  if (const Constant *shared = sharedConstants.lookup(key))
    return shared;
  std::string whole = count ? "std::vector<" + type->name + ">" : type->name;
  std::optional<Slice> slice = getSlice(origin, whole);
  if (!slice)
    return nullptr;
  parseSlice(origin, slice->code, Scope::FileWithMacros, !type->isPlain());
  ConstantEntry &constant = addEntry(type, process, count.value_or(1));
  if (!type->isPlain()) {
    std::string name = makeName("value");
    constant.expression = name + "()";
    parseSlice(origin,
               formatv("static const auto &{0}() {{\n  static const auto value "
                       "= {1};\n  return value;\n}",
                       name, slice->expression),
               Scope::File, /*isKept=*/true);
  }
  // The XML bears the value out, unless it describes another instance.
  bool isDescribed = !slice->isSpecific || !hasOwnArguments[process.index];
  parseSlice(origin,
             addTask(constant, slice->expression, count.has_value(),
                     isDescribed ? std::optional<StringRef>(argument.value)
                                 : std::nullopt),
             Scope::File, /*isKept=*/false);
  tasks.back().origin = getKey(origin);
  if (!slice->isSpecific)
    sharedConstants[key] = &constant;
  return hasFailed ? nullptr : &constant;
}

const Constant *Arguments::addConstant(const Value &value,
                                       const TokenType *type, bool isList,
                                       const Process &process, Scope scope) {
  ConstantEntry &constant =
      addEntry(type, process, static_cast<int64_t>(value.tokens.size()));
  std::string name = makeName("value"), list = llvm::join(value.tokens, ",\n");
  Place place = {process.loc, process.describe() + ", initial value", scope};
  if (type->isPlain() && value.hasCalls) {
    std::string whole =
        isList ? formatv("std::vector<{0}>{{{1}}", type->name, list).str()
               : list;
    parse(formatv("static auto {0}() {{ return {1}\n; }", name, whole), place,
          /*isKept=*/false);
    place.scope = Scope::File;
    parse(addTask(constant, name + "()", isList, std::nullopt), place,
          /*isKept=*/false);
  } else if (type->isPlain()) {
    constant.expression = constant.symbol = name;
    // C++ has no empty array.
    parse(isList ? formatv("FORSYDE_ENTRY const {0} {1}[{2}] = {{{3}};",
                           type->name, name,
                           std::max<int64_t>(constant.count, 1), list)
                       .str()
                 : formatv("FORSYDE_ENTRY const {0} {1} = {2};", type->name,
                           name, list)
                       .str(),
          place);
  } else {
    constant.expression = name + "()";
    parse(formatv("static const auto &{0}() {{\n  static const {1} value{2};\n "
                  " return value;\n}",
                  name, isList ? "std::vector<" + type->name + ">" : type->name,
                  isList ? "{" + list + "}" : " = " + list),
          place);
  }
  return hasFailed ? nullptr : &constant;
}

/// A module's 0.9999999 reaches the XML as 1, which would seem exact.
const llvm::StringSet<> &Arguments::getRoundedLiterals() {
  if (roundedLiterals)
    return *roundedLiterals;
  roundedLiterals.emplace();
  for (const Body &body : bodies)
    for (const Word &word : body.words)
      if (body.isSkipped && word.is(clang::tok::numeric_constant))
        if (std::optional<std::string> text = getRounding(word.text))
          roundedLiterals->insert(*text);
  return *roundedLiterals;
}

/// Whether `words` are just the number that the XML has as `text`.
static bool isLiteral(Words words, StringRef text, const TokenType &type) {
  std::string own = words.str();
  StringRef literal = own;
  if (type.element && type.element.isF32())
    literal = literal.rtrim("fF");
  double a = 0, b = 0;
  return !literal.getAsDouble(a) && !text.getAsDouble(b) && a == b &&
         !literal.starts_with("0x");
}

const Constant *Arguments::findConstant(const Process &process, StringRef key,
                                        const TokenType *type, bool isList) {
  const Argument &argument = *process.getArgument(key);
  const std::string *given = findBinding(options.initialValues, process.name);
  StringRef text = given ? *given : argument.value;
  std::optional<Value> value =
      readValue(text, *type, isList, given != nullptr, getRoundedLiterals());
  bool isOwn = !given && hasOwnArguments[process.index];
  std::optional<Origin> origin;
  if (!given && (value ? value->lost || value->hasReals || isOwn : !isList))
    origin = sites->find(process, key);
  if (origin && value && origin->rival.empty() && origin->others.empty() &&
      isLiteral(origin->words, text, *type))
    return addConstant(*value, type, isList, process, Scope::File);
  if (origin)
    if (const Constant *constant =
            takeConstant(*origin, process, argument, type,
                         isList ? std::optional<int64_t>(value->tokens.size())
                                : std::nullopt);
        constant || hasFailed)
      return constant;

  if (!value || value->lost || !value->rounded.empty() || isOwn) {
    hasInexactValues = true;
    mlir::InFlightDiagnostic error = mlir::emitError(argument.loc)
                                     << process.describe() << ": ";
    if (!value)
      error << "'" << shorten(text) << "' is not "
            << (isList ? "a list, as [a, b], of" : "a value of") << " type '"
            << type->spelling << "'";
    else if (value->lost)
      error << "the XML has lost the value of a '" << value->lost->spelling
            << "' in " << key;
    else if (isOwn)
      error << "the XML may have the " << key << " of another instance";
    else
      error << "the XML keeps six digits, so " << value->rounded << " in "
            << key << " may be rounded";
    if (!given)
      error << "; give it with --initial " << process.name << "=VALUE"
            << (value && value->lost && !isList
                    ? ", where '{}' is the type's default"
                    : "");
    if (origin)
      explainUnusable(error, *origin);
  }
  return value ? addConstant(*value, type, isList, process,
                             given ? Scope::FileWithMacros : Scope::File)
               : nullptr;
}

const Constant *Arguments::findDefault(const TokenType *type,
                                       const Process &process) {
  const Constant *&constant = defaults[type];
  if (!constant)
    constant = addConstant({{type->name + "()"}, ""}, type,
                           /*isList=*/false, process, Scope::File);
  return constant;
}

//===----------------------------------------------------------------------===//
// Bytes
//===----------------------------------------------------------------------===//

LogicalResult Arguments::compute() {
  if (hasInexactValues || tasks.empty())
    return mlir::failure(hasInexactValues);
  std::vector<std::string> roots;
  roots.reserve(tasks.size());
  for (const Task &task : tasks)
    roots.push_back(task.symbol);
  std::unique_ptr<llvm::Module> code = takeCode(roots);
  if (!code)
    return mlir::failure();
  llvm::SmallVector<Computation *> computations;
  for (Task &task : tasks) {
    for (llvm::GlobalValue *symbol : getReached(code->getFunction(task.symbol)))
      if (const clang::VarDecl *variable = findVariable(symbol->getName());
          variable && findEarlyWrite(*variable))
        task.obstacle = formatv("'{0}' may be set while the network is built",
                                variable->getName());
    computations.push_back(&task);
  }
  evaluate(*code, computations);

  for (Task &task : tasks) {
    if (!task.isAccepted && task.origin.empty())
      return task.process->emitError()
             << "its initial value cannot be computed while compiling, because "
             << task.obstacle;
    if (!task.isAccepted) {
      lessons.unusable.try_emplace(task.origin,
                                   task.obstacle.empty()
                                       ? "it does not print as the XML has it"
                                       : task.obstacle);
      lessons.mustRetry = true;
    }
    if (!task.isAccepted || task.array.empty())
      continue;
    if (ConstantEntry *constant = task.constant; constant && constant->count) {
      llvm::BitVector isData = getDataBytes({constant->type, constant->count});
      for (unsigned padding : isData.flip().set_bits())
        task.bytes[padding] = 0;
      constant->bytes = task.bytes;
    }
    parse(formatv("namespace {{ {0} = {1}; }", task.array,
                  quote({task.bytes.data(), task.bytes.size()})),
          {task.process->loc, "", Scope::File});
  }
  return mlir::failure(hasFailed || lessons.mustRetry);
}

std::vector<std::string> Arguments::getConstantSymbols() const {
  std::vector<std::string> symbols;
  for (const ConstantEntry &constant : constants)
    if (!constant.symbol.empty())
      symbols.push_back(constant.symbol);
  return symbols;
}

LogicalResult Arguments::readConstants(llvm::Module &code) {
  auto late = getReached(code.getFunction("forsyde_construct"));
  for (ConstantEntry &constant : constants) {
    llvm::GlobalVariable *variable = constant.symbol.empty()
                                         ? nullptr
                                         : code.getNamedGlobal(constant.symbol);
    if (!variable)
      continue;
    std::optional<std::vector<char>> image = getImage(*variable);
    if (!image || (!variable->isConstant() && late.contains(variable)))
      return constant.process->emitError()
             << "its initial value cannot be computed while compiling";
    constant.bytes = std::move(*image);
    constant.bytes.resize(
        constant.type->getSignal(constant.count).getTokenBytes());
    variable->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  return mlir::success();
}
