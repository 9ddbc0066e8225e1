//===- Frontend.cpp - Compile the C of a model ----------------------------===//
//
// Types come from the AST, because the signatures in LLVM IR are coerced to the
// host's ABI. Each process function is called through a wrapper, written in C
// so that Clang deals with that ABI:
//
//   void wrapper(const V3 *restrict in, float *restrict out) { *out = f(*in); }
//
//===----------------------------------------------------------------------===//

#include "forsyde/Import/C/Frontend.h"
#include "Blocks.h"
#include "Elements.h"
#include "Headers.h"
#include "Lowering.h"
#include "TranslationUnit.h"
#include "UnsetValues.h"
#include "forsyde/Dialect/ForSyDe/IR/SizeSymbols.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Decl.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/CharInfo.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"
#include <deque>

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using mlir::FailureOr;
using mlir::LogicalResult;

namespace {

class ClangFrontend final : public Frontend {
public:
  explicit ClangFrontend(const FrontendOptions &options)
      : options(options), noText(mlir::FileLineColLoc::get(options.file, 1, 1)),
        context(options.file.getContext()) {}

  LogicalResult start();

  LogicalResult addConstant(StringRef name, Extent value,
                            mlir::FileLineColLoc loc) override;
  LogicalResult addPrelude(const SourceText &text) override;
  void enter(const Block *next) override { block = next; }
  LogicalResult planHeaders(ArrayRef<const SourceText *> texts) override;
  const Function *addFunction(const SourceText &text, unsigned numInputs,
                              unsigned numOutputs, StringRef subject) override;
  const Element *parseType(const SourceText &text, StringRef subject) override;
  const Element *getBuiltinType(StringRef spelling) override;
  const Initializer *evaluate(const SourceText &text, const Element &element,
                              bool isArray, ArrayRef<int64_t> rowShape,
                              StringRef subject) override;
  mlir::OwningOpRef<mlir::ModuleOp> finish(StringRef reservedSymbol,
                                           bool isPlain) override;

private:
  LogicalResult addShared(const Snippet &snippet);
  /// Parses a snippet that declares `name`, which nothing will refer to.
  VarDecl *parseVariable(Snippet snippet, StringRef name);
  /// What a text of the present block needs before it: its head, and with that
  /// its prelude.
  std::string getHead(const SourceText &text) {
    return block ? modelNames.getHead(*block, text, options, *unit) : "";
  }
  std::string getContext(const SourceText &text) {
    return getHead(text) +
           (block && block->prelude ? block->prelude->str().str() + "\n" : "");
  }
  std::string makeName(StringRef kind) {
    return llvm::formatv("__forsyde_{0}_{1}", kind, numNames++);
  }

  mlir::InFlightDiagnostic emitError(const Decl *decl, StringRef subject) {
    return mlir::emitError(unit->locate(decl->getLocation()))
           << subject.str() << ": ";
  }
  const Element *getElement(QualType type, ErrorEmitter emitError);
  FailureOr<Operand> convertParameter(const ParmVarDecl *parameter,
                                      StringRef subject);
  LogicalResult checkArity(const FunctionDecl *decl, unsigned numInputs,
                           unsigned numOutputs, StringRef subject);
  LogicalResult readSignature(const FunctionDecl *decl, unsigned numInputs,
                              StringRef subject, Function &function);
  std::string getWrapper(const Function &function);

  FrontendOptions options;
  /// Stands for the user's text in a snippet that is all generated.
  SourceText noText;
  mlir::MLIRContext *context;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<TranslationUnit> unit;
  unsigned numNames = 0;
  std::string prelude;
  ModelNames modelNames;
  const Block *block = nullptr;
  UnsetValueFinder unsetValues;

  std::deque<Function> functions;
  std::deque<Element> elements;
  llvm::StringMap<const Function *> functionOfText;
  llvm::StringMap<const Element *> elementOfText;
  llvm::DenseMap<QualType, const Element *> elementOfType;
  llvm::StringMap<Initializer> initializers;
};

/// What the declarations of one text do with each other.
struct TextSummary {
  SmallVector<FunctionDecl *> functions;
  /// The declarations that another declaration refers to.
  llvm::SmallPtrSet<const Decl *, 8> used;
  /// Whether there is a variable that could outlive a call and change.
  bool hasState = false;
};

} // namespace

static QualType getClangType(const Element &element) {
  return QualType::getFromOpaquePtr(element.clangType);
}

//===----------------------------------------------------------------------===//
// Shared declarations
//===----------------------------------------------------------------------===//

LogicalResult ClangFrontend::start() {
  unit = TranslationUnit::create(options, llvmContext);
  if (!unit)
    return mlir::failure();
  // Without its guard, glibc's <features.h> still heeds a later _GNU_SOURCE.
  return addShared({noText, "",
                    "#include <stdbool.h>\n#include <stddef.h>\n"
                    "#include <stdint.h>\n#undef _FEATURES_H"});
}

std::unique_ptr<Frontend> Frontend::create(const FrontendOptions &options) {
  auto frontend = std::make_unique<ClangFrontend>(options);
  if (failed(frontend->start()))
    return nullptr;
  return frontend;
}

LogicalResult ClangFrontend::addShared(const Snippet &snippet) {
  FailureOr<TranslationUnit::Decls> decls = unit->parse(snippet);
  if (failed(decls))
    return mlir::failure();
  modelNames.add(*decls);
  unit->generateCode(*decls);
  prelude += snippet.prefix + snippet.text.trimmed().str() + "\n";
  return mlir::success();
}

LogicalResult ClangFrontend::addConstant(StringRef name, Extent value,
                                         mlir::FileLineColLoc loc) {
  return addShared({SourceText(loc), ("size '" + name + "'").str(),
                    declareSizeInC(name, value)});
}

LogicalResult ClangFrontend::addPrelude(const SourceText &text) {
  return addShared({text, ""});
}

LogicalResult ClangFrontend::planHeaders(ArrayRef<const SourceText *> texts) {
  if (canShareHeaders(options, prelude, texts))
    return mlir::success();
  return addShared(
      {noText, "", ("#define " + TranslationUnit::kSeparateHeaders).str()});
}

//===----------------------------------------------------------------------===//
// Types and values
//===----------------------------------------------------------------------===//

const Element *ClangFrontend::getElement(QualType type,
                                         ErrorEmitter emitError) {
  type = type.getUnqualifiedType();
  if (const Element *known = elementOfType.lookup(type))
    return known;
  FailureOr<Element> element =
      convertElement(type, unit->getASTContext(), context, emitError);
  if (failed(element))
    return nullptr;
  return elementOfType[type] = &elements.emplace_back(*element);
}

VarDecl *ClangFrontend::parseVariable(Snippet snippet, StringRef name) {
  snippet.prefix.insert(0, getContext(snippet.text));
  FailureOr<TranslationUnit::Decls> decls =
      block ? unit->parseInScope(snippet) : unit->parse(snippet);
  if (failed(decls))
    return nullptr;
  auto *variable = decls->size() == 1 || (block && !decls->empty())
                       ? dyn_cast<VarDecl>(decls->back())
                       : nullptr;
  bool isFound = variable && variable->getName() == name;
  if (block) {
    unit->closeScope();
    // What a header has defined stays visible, and is not read again.
    unit->generateCode(*decls);
  }
  if (isFound)
    return variable;
  mlir::emitError(snippet.text.getLoc())
      << snippet.subject.str() << ": expected a single type or value";
  return nullptr;
}

const Element *ClangFrontend::parseType(const SourceText &text,
                                        StringRef subject) {
  const Element *&element =
      elementOfText[getContext(text) + text.trimmed().str()];
  if (element)
    return element;
  std::string name = makeName("typed");
  VarDecl *variable =
      parseVariable({text, subject, "extern ", name + ";"}, name);
  if (!variable)
    return nullptr;
  return element = getElement(variable->getType(), [&] {
           return mlir::emitError(text.getLoc()) << subject.str() << ": ";
         });
}

const Element *ClangFrontend::getBuiltinType(StringRef spelling) {
  SourceText text = noText;
  text.append(spelling, 1, 1);
  llvm::SaveAndRestore outside(block, static_cast<const Block *>(nullptr));
  return parseType(text, "");
}

const Initializer *ClangFrontend::evaluate(const SourceText &text,
                                           const Element &element, bool isArray,
                                           ArrayRef<int64_t> rowShape,
                                           StringRef subject) {
  QualType type = getClangType(element);
  bool isList = unit->isList(text.trimmed());
  isArray &= isList;
  std::string axes = isArray ? "[]" : "";
  if (isArray)
    for (int64_t size : rowShape)
      axes += llvm::formatv("[{0}]", size);
  StringRef typeName = unit->getTypeName(type);

  auto [entry, isNew] = initializers.try_emplace(
      (getContext(text) + typeName + axes + "=" + text.trimmed()).str());
  Initializer &result = entry->second;
  // Zero needs no braces, even for a struct.
  if (!isNew || text.trimmed() == "0")
    return &result;

  if (!isList && text.str().contains(',') &&
      text.str().find_first_of("('/") == StringRef::npos) {
    mlir::emitError(text.getLoc()) << subject.str() << ": '" << text.trimmed()
                                   << "' is not one value; write a decimal "
                                      "point as '.', and a list in braces";
    return nullptr;
  }
  std::string name = makeName("value");
  VarDecl *variable = parseVariable(
      {text, subject,
       llvm::formatv("static const {0} {1}{2} = ", typeName, name, axes), ";"},
      name);
  if (!variable)
    return nullptr;
  ASTContext &ast = unit->getASTContext();
  const APValue *value = variable->evaluateValue();
  if (!value ||
      failed(storeValue(*value, variable->getType(), ast, 0, result.bytes))) {
    mlir::emitError(text.getLoc())
        << subject.str() << ": the value is not a constant number";
    return nullptr;
  }
  if (isArray)
    result.length = ast.getConstantArrayElementCount(
        ast.getAsConstantArrayType(variable->getType()));
  return &result;
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

static void summarize(Decl *decl, TextSummary &summary) {
  auto noteState = [&](const Decl *candidate) {
    const auto *variable = dyn_cast<VarDecl>(candidate);
    summary.hasState |=
        variable && variable->hasGlobalStorage() &&
        !variable->getType().isConstant(variable->getASTContext());
  };
  noteState(decl);

  SmallVector<const Stmt *> worklist;
  if (auto *variable = dyn_cast<VarDecl>(decl))
    worklist.push_back(variable->getInit());
  auto *function = dyn_cast<FunctionDecl>(decl);
  if (function && function->doesThisDeclarationHaveABody()) {
    summary.functions.push_back(function);
    worklist.push_back(function->getBody());
  }
  while (!worklist.empty()) {
    const Stmt *statement = worklist.pop_back_val();
    if (!statement)
      continue;
    if (const auto *locals = dyn_cast<DeclStmt>(statement))
      llvm::for_each(locals->decls(), noteState);
    if (const auto *reference = dyn_cast<DeclRefExpr>(statement))
      if (!declaresSameEntity(reference->getDecl(), decl))
        summary.used.insert(reference->getDecl()->getCanonicalDecl());
    llvm::append_range(worklist, statement->children());
  }
}

static bool isFromLibrary(const Decl *decl) {
  return decl->getASTContext().getSourceManager().isInSystemHeader(
      decl->getLocation());
}

/// The functions that are most likely meant for the process.
static SmallVector<FunctionDecl *> getCandidates(const TextSummary &summary) {
  SmallVector<FunctionDecl *> candidates = summary.functions;
  auto prefer = [&](llvm::function_ref<bool(FunctionDecl *)> test) {
    if (llvm::any_of(candidates, test))
      llvm::erase_if(candidates, std::not_fn(test));
  };
  // The text itself is no file, unlike its headers.
  prefer([](FunctionDecl *decl) {
    const SourceManager &sources = decl->getASTContext().getSourceManager();
    return !getHeader(sources, sources.getFileID(sources.getExpansionLoc(
                                   decl->getLocation())));
  });
  prefer([&](FunctionDecl *decl) {
    return !summary.used.contains(decl->getCanonicalDecl());
  });
  prefer([](FunctionDecl *decl) { return !decl->isStatic(); });
  return candidates;
}

static std::string count(unsigned number, StringRef noun) {
  return llvm::formatv("{0} {1}{2}", number, noun, number == 1 ? "" : "s");
}

LogicalResult ClangFrontend::checkArity(const FunctionDecl *decl,
                                        unsigned numInputs, unsigned numOutputs,
                                        StringRef subject) {
  std::string name = "function '" + decl->getNameAsString() + "'";
  if (decl->isVariadic())
    return emitError(decl, subject)
           << name << " must have a fixed number of parameters";
  bool returns = !decl->getReturnType()->isVoidType();
  if (returns && numOutputs != 1)
    return emitError(decl, subject)
           << name << " returns one value, but " << count(numOutputs, "output")
           << " are needed; make it void, with a trailing pointer for each";
  unsigned numPointers = returns ? 0 : numOutputs;
  if (decl->getNumParams() == numInputs + numPointers)
    return mlir::success();
  mlir::InFlightDiagnostic error =
      emitError(decl, subject)
      << name << " has " << count(decl->getNumParams(), "parameter")
      << ", but must take " << count(numInputs, "input");
  if (numPointers)
    error << " and then " << count(numPointers, "output pointer");
  return error;
}

FailureOr<Operand> ClangFrontend::convertParameter(const ParmVarDecl *parameter,
                                                   StringRef subject) {
  ASTContext &ast = unit->getASTContext();
  Operand operand;
  operand.name = parameter->getNameAsString();
  QualType type = parameter->getType();
  if (type->isPointerType()) {
    operand.isPointer = true;
    type = ast.getBaseElementType(type->getPointeeType());
    operand.pointsToConst = type.isConstQualified();
    readExtents(parameter, operand, context);
  }
  operand.element = getElement(type, [&] {
    return emitError(parameter, subject)
           << "parameter '" << operand.name << "': ";
  });
  if (!operand.element)
    return mlir::failure();
  return operand;
}

LogicalResult ClangFrontend::readSignature(const FunctionDecl *decl,
                                           unsigned numInputs,
                                           StringRef subject,
                                           Function &function) {
  for (const ParmVarDecl *parameter : decl->parameters()) {
    FailureOr<Operand> operand = convertParameter(parameter, subject);
    if (failed(operand))
      return mlir::failure();
    if (function.inputs.size() < numInputs) {
      function.inputs.push_back(*operand);
      continue;
    }
    if (!operand->isPointer || operand->pointsToConst)
      return emitError(parameter, subject)
             << "parameter '" << operand->name
             << "' is an output, so it must be a pointer without const";
    function.outputs.push_back(*operand);
  }
  if (decl->getReturnType()->isVoidType())
    return mlir::success();
  Operand &result = function.outputs.emplace_back();
  result.element = getElement(decl->getReturnType(), [&] {
    return emitError(decl, subject) << "the return value: ";
  });
  return mlir::success(result.element != nullptr);
}

std::string ClangFrontend::getWrapper(const Function &function) {
  SmallVector<std::string> parameters;
  SmallVector<std::string> arguments;
  std::string result;
  auto add = [&](const Operand &operand, bool isOutput) {
    std::string name = "__token" + std::to_string(parameters.size());
    // `void *` converts to whatever kind of pointer the function takes.
    StringRef type = operand.isPointer
                         ? "void"
                         : unit->getTypeName(getClangType(*operand.element));
    parameters.push_back(llvm::formatv("{0} *restrict {1}", type, name));
    if (operand.isPointer)
      arguments.push_back(name);
    else if (isOutput)
      result = "*" + name + " = ";
    else
      arguments.push_back("*" + name);
  };
  for (const Operand &operand : function.inputs)
    add(operand, /*isOutput=*/false);
  for (const Operand &operand : function.outputs)
    add(operand, /*isOutput=*/true);
  return llvm::formatv("void {0}({1}) {{ {2}({3})({4}); }", function.symbol,
                       llvm::join(parameters, ", "), result, function.name,
                       llvm::join(arguments, ", "));
}

const Function *ClangFrontend::addFunction(const SourceText &text,
                                           unsigned numInputs,
                                           unsigned numOutputs,
                                           StringRef subject) {
  std::string before = getContext(text);
  std::string key = llvm::formatv("{0} {1} {2}{3}", numInputs, numOutputs,
                                  before, text.trimmed());
  if (const Function *known = functionOfText.lookup(key))
    return known;

  bool isName = isValidAsciiIdentifier(text.trimmed());
  SourceText all(cast<mlir::FileLineColLoc>(text.getLoc()));
  if (block && block->prelude)
    all.append(*block->prelude);
  if (!isName)
    all.append(text);
  FailureOr<TranslationUnit::Decls> decls =
      unit->parseInScope({all, subject, getHead(text)});
  if (failed(decls))
    return nullptr;
  TextSummary summary;
  for (Decl *decl : *decls)
    if (!isFromLibrary(decl))
      summarize(decl, summary);
  for (FunctionDecl *decl : summary.functions)
    if (llvm::any_of(decl->redecls(), isFromLibrary)) {
      emitError(decl, subject)
          << "a library header of the model declares '"
          << decl->getNameAsString() << "'; choose another name";
      return nullptr;
    }
  const SourceManager &sources = unit->getASTContext().getSourceManager();
  llvm::erase_if(summary.functions, [&](FunctionDecl *decl) {
    auto [file, offset] =
        sources.getDecomposedExpansionLoc(decl->getLocation());
    return isName || (!getHeader(sources, file) && offset < before.size());
  });
  SmallVector<FunctionDecl *> candidates = getCandidates(summary);
  if (isName) {
    std::string name = text.trimmed().str();
    if (StringRef(before).contains(" " + name + kOwnSuffix.str()))
      name += kOwnSuffix;
    if (auto *named = dyn_cast_if_present<FunctionDecl>(unit->lookup(name)))
      candidates.push_back(named->isDefined() ? named->getDefinition() : named);
  }
  if (candidates.empty()) {
    mlir::emitError(text.getLoc())
        << subject.str() << ": "
        << (isName ? "c_prelude has no function '" + text.trimmed().str() + "'"
                   : "expected the definition of a C function");
    return nullptr;
  }

  FunctionDecl *decl = candidates.front();
  Function &function = functions.emplace_back();
  function.name = decl->getNameAsString();
  function.loc = isName ? text.getLoc() : unit->locate(decl->getLocation());
  function.source = !isName                   ? before + text.trimmed().str()
                    : unit->isInSnippet(decl) ? before
                                              : function.name;
  function.symbol = makeName("wrapper");
  for (const FunctionDecl *other : llvm::drop_begin(candidates))
    if (other->getNumParams() ==
        numInputs + (other->getReturnType()->isVoidType() ? numOutputs : 0)) {
      emitError(other, subject)
          << "nothing uses '" << function.name << "' or '"
          << other->getNameAsString() << "', so either could be the process "
          << "function; remove the one that is not, or make only it 'static'";
      return nullptr;
    }
  if (candidates.size() > 1)
    mlir::emitWarning(function.loc)
        << subject.str() << ": taking '" << function.name
        << "' as the process function, although nothing uses '"
        << candidates[1]->getNameAsString() << "' either";
  if (failed(checkArity(decl, numInputs, numOutputs, subject)) ||
      failed(readSignature(decl, numInputs, subject, function)))
    return nullptr;
  if (std::optional<UnsetValue> unset = unsetValues.find(decl, numInputs)) {
    mlir::emitError(unit->locate(unset->loc))
        << subject.str() << ": " << unset->message;
    return nullptr;
  }

  FailureOr<TranslationUnit::Decls> wrapper =
      unit->parse({SourceText(cast<mlir::FileLineColLoc>(function.loc)),
                   subject, getWrapper(function)});
  if (failed(wrapper))
    return nullptr;
  modelNames.add(llvm::filter_to_vector(
      *decls, [&](const Decl *one) { return !unit->isInSnippet(one); }));
  unit->closeScope();
  unit->generateCode(*decls);
  unit->generateCode(*wrapper);
  // The next process with this text gets variables of its own.
  if (!summary.hasState)
    functionOfText[key] = &function;
  return &function;
}

mlir::OwningOpRef<mlir::ModuleOp>
ClangFrontend::finish(StringRef reservedSymbol, bool isPlain) {
  std::unique_ptr<llvm::Module> code = unit->takeModule();
  if (!code)
    return nullptr;
  mlir::OwningOpRef<mlir::ModuleOp> module = lowerFunctions(
      std::move(code), llvm::to_vector(llvm::make_pointer_range(functions)),
      reservedSymbol, isPlain,
      [&](StringRef file, unsigned line, unsigned column) {
        return unit->locate(file, line, column);
      },
      context);
  if (module)
    (*module)->setAttr(ForSyDeDialect::kSourceAttrName,
                       mlir::StringAttr::get(context, prelude));
  return module;
}
