//===- Restate.cpp - A model's C, to stand in a generated file ------------===//
//
// The texts are parsed again as the importer parsed them. Then system headers
// move to the top and the model's own are pasted in, names that would collide
// change, macros end with their text, and definitions get their qualifiers.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Import/C/Restate.h"
#include "Elements.h"
#include "MathDeclarations.h"
#include "Overflows.h"
#include "RestateCode.h"
#include "RestateForCXX.h"
#include "RestatePiece.h"
#include "forsyde/Support/Installation.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/SymbolTable.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/Builtins.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/FormatVariadic.h"
#include <deque>

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using llvm::formatv;
using mlir::FailureOr;

/// The importer removes this macro. The generated file asks for all features.
static constexpr llvm::StringLiteral kFeatureGuard = "_FEATURES_H";

namespace {
struct Entry {
  const FunctionDecl *decl;
  StringRef name;
  const Piece *piece;
  Signature signature = {};
};

class ClangRestatement final : public Restatement {
public:
  explicit ClangRestatement(const RestateOptions &options) : options(options) {}

  mlir::LogicalResult read(mlir::ModuleOp module);
  const Signature *getSignature(StringRef symbol) override {
    auto entry = entries.find(symbol);
    return entry == entries.end() ? nullptr : &entry->second.signature;
  }
  std::string findDeviceObstacle(StringRef symbol) override;
  void addCaller(StringRef symbol, bool isOnDevice) override {
    reach(entries.at(symbol).decl, isOnDevice ? onDevice : onHost);
  }
  SmallVector<std::pair<std::string, Extent>> getSizes() override {
    return sizes;
  }
  FailureOr<Text> write(bool observesIntegers) override;
  bool isTaken(StringRef name) const override { return taken.contains(name); }

  /// Notes the directives of the piece that is being parsed.
  struct Recorder;

private:
  mlir::LogicalResult parse(StringRef text, mlir::FileLineColLoc loc);
  void noteNames(const Decl *decl);
  mlir::LogicalResult readLibrary(const FrontendOptions &frontend);
  void chooseNames();
  StringRef rename(StringRef name, const Piece &piece) const;
  std::string spell(QualType type, const Piece &piece) const;
  void makeSignature(Entry &entry);

  void editWords(const Piece &piece);
  bool editSize(const Decl *decl, const Piece &piece);
  std::string writePiece(const Piece &piece, std::string &epilogue);

  bool isOwn(const Decl *decl) const {
    return !decl->isImplicit() &&
           !rewriter.getSourceMgr().isInSystemHeader(decl->getLocation());
  }

  RestateOptions options;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<TranslationUnit> unit;
  std::optional<TokenEditor> tokens;
  Rewriter rewriter;
  const Decl *lastDecl = nullptr;
  std::deque<Piece> pieces;
  llvm::StringMap<Entry> entries;
  std::vector<std::string> headers;
  llvm::StringSet<> taken, libraryMacros, sharedMacros;
  llvm::StringMap<std::string> renamed;
  /// Those in use that C++ spells otherwise.
  llvm::SetVector<StringRef> keywordsOfC;
  Decls onHost, onDevice;
  mlir::MLIRContext *context = nullptr;
  SmallVector<std::pair<std::string, Extent>> sizes;
  Helpers helpers;
};

struct ClangRestatement::Recorder : PPCallbacks {
  explicit Recorder(ClangRestatement &owner)
      : owner(owner), sources(owner.rewriter.getSourceMgr()) {}

  void LexedFileChanged(FileID file, LexedFileChangeReason reason,
                        SrcMgr::CharacteristicKind kind, FileID,
                        SourceLocation) override {
    Piece &piece = owner.pieces.back();
    if (reason != LexedFileChangeReason::EnterFile || kind != SrcMgr::C_User)
      return;
    (piece.file.isValid() ? piece.inclusions.back().file : piece.file) = file;
  }
  void InclusionDirective(SourceLocation hash, const Token &, StringRef name,
                          bool, CharSourceRange nameRange, OptionalFileEntryRef,
                          StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind kind) override {
    // This one depends on what precedes it, so it stays.
    bool isAssert = name == "assert.h";
    if (sources.isInSystemHeader(hash) ||
        (isAssert && (!owner.options.isCUDA ||
                      owner.unit->getPreprocessor().isMacroDefined("NDEBUG"))))
      return;
    CharSourceRange directive = sources.getExpansionRange(nameRange);
    directive.setBegin(hash);
    owner.pieces.back().inclusions.push_back(
        {directive, isAssert ? kRestoreAssert : ""});
    // Each macro of <tgmath.h> gives way to the function that it picks.
    if (kind != SrcMgr::C_User)
      owner.headers.emplace_back(name == "tgmath.h" ? "complex.h" : name);
  }
  void MacroDefined(const Token &name, const MacroDirective *now) override {
    const auto *before =
        dyn_cast_if_present<DefMacroDirective>(now->getPrevious());
    record(name, before ? before->getInfo() : nullptr);
  }
  void MacroUndefined(const Token &name, const MacroDefinition &before,
                      const MacroDirective *) override {
    record(name, before.getMacroInfo());
  }
  void record(const Token &name, const MacroInfo *before) {
    if (!sources.isInSystemHeader(name.getLocation()) &&
        name.getIdentifierInfo()->getName() != kFeatureGuard)
      owner.pieces.back().macros.try_emplace(name.getIdentifierInfo(), before);
  }

  ClangRestatement &owner;
  const SourceManager &sources;
};
} // namespace

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

void ClangRestatement::noteNames(const Decl *decl) {
  const auto *named = dyn_cast<NamedDecl>(decl);
  if (named && named->getIdentifier() &&
      !isa<FieldDecl, IndirectFieldDecl>(decl))
    pieces.back().names.emplace_back(named->getName(), named,
                                     pieces.size() == 1);
  if (const auto *enumeration = dyn_cast<EnumDecl>(decl))
    for (const Decl *member : enumeration->enumerators())
      noteNames(member);
  if (const auto *record = dyn_cast<RecordDecl>(decl))
    for (const Decl *member : record->decls())
      noteNames(member);
}

mlir::LogicalResult ClangRestatement::parse(StringRef text,
                                            mlir::FileLineColLoc loc) {
  Piece &piece = pieces.emplace_back();
  SourceText source(loc);
  unsigned line = loc.getLine();
  for (StringRef row : llvm::split(text, '\n'))
    source.append((row + "\n").str(), line++, 1);
  if (failed(pieces.size() == 1 ? unit->parse({source, ""})
                                : unit->parseInScope({source, ""})))
    return mlir::failure();

  if (!lastDecl)
    lastDecl = *unit->getASTContext().getTranslationUnitDecl()->decls_begin();
  while (const Decl *decl = lastDecl->getNextDeclInContext()) {
    lastDecl = decl;
    if (!isOwn(decl))
      continue;
    piece.decls.push_back(decl);
    noteNames(decl);
    // A model may call the library without including its header.
    forEachReference(decl, [&](const Decl *target) {
      const auto *callee = dyn_cast<FunctionDecl>(target);
      if (unsigned id = callee ? callee->getBuiltinID() : 0)
        if (const char *header =
                unit->getASTContext().BuiltinInfo.getHeaderName(id))
          headers.emplace_back(header);
    });
  }

  Preprocessor &preprocessor = unit->getPreprocessor();
  for (auto [name, before] : piece.macros)
    if (preprocessor.getMacroInfo(name) != before)
      sharedMacros.insert(name->getName());
  SmallVector<FileID> files = {piece.file};
  for (const Inclusion &inclusion : piece.inclusions)
    if (inclusion.file.isValid())
      files.push_back(inclusion.file);
  const SourceManager &sources = rewriter.getSourceMgr();
  for (FileID file : files) {
    Lexer lexer(file, sources.getBufferOrFake(file), sources,
                rewriter.getLangOpts());
    Token word;
    for (lexer.LexFromRawLexer(word); word.isNot(tok::eof);
         lexer.LexFromRawLexer(word)) {
      if (word.is(tok::raw_identifier) &&
          preprocessor.isMacroDefined(word.getRawIdentifier()))
        word.setFlag(Token::DisableExpand);
      piece.words.push_back(word);
    }
  }
  return mlir::success();
}

/// Learns the names that the generated file's headers take, in C or in C++.
mlir::LogicalResult
ClangRestatement::readLibrary(const FrontendOptions &frontend) {
  std::string includes = "#define _GNU_SOURCE\n";
  for (const std::string &header :
       llvm::concat<std::string>(options.headers, headers))
    includes += "#include <" + header + ">\n";
  // nvcc includes these in every file.
  for (StringRef header : {"assert", "ctype", "limits", "time"})
    includes += formatv("#include <{0}.h>\n", header);
  std::unique_ptr<TranslationUnit> library =
      TranslationUnit::create(frontend, llvmContext);
  SourceText none(mlir::FileLineColLoc::get(frontend.file, 1, 1));
  if (!library || failed(library->parse({none, "", includes})))
    return mlir::failure();
  for (const auto &[name, info] : library->getASTContext().Idents) {
    const MacroInfo *macro = library->getPreprocessor().getMacroInfo(info);
    if (macro || info->getFETokenInfo())
      taken.insert(name);
    if (macro && macro->isObjectLike())
      libraryMacros.insert(name);
  }
  return mlir::success();
}

mlir::LogicalResult ClangRestatement::read(mlir::ModuleOp module) {
  // The importer has given the warnings.
  mlir::ScopedDiagnosticHandler quiet(
      module.getContext(), [](mlir::Diagnostic &message) {
        return mlir::success(message.getSeverity() !=
                             mlir::DiagnosticSeverity::Error);
      });
  context = module.getContext();
  auto getSource = [](mlir::Operation *op) {
    return op->getAttrOfType<mlir::StringAttr>(ForSyDeDialect::kSourceAttrName);
  };
  auto start = mlir::FileLineColLoc::get(module.getContext(), "<model>", 1, 1);
  auto locate = [&](mlir::Operation *op) {
    auto loc = op->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
    return loc ? loc : start;
  };
  SmallVector<mlir::Operation *> functions;
  for (mlir::Operation &op : module.getOps())
    if (getSource(&op))
      functions.push_back(&op);
  start = mlir::FileLineColLoc::get(locate(module).getFilename(), 1, 1);

  FrontendOptions frontend = {
      start.getFilename(), getClangResourceDir(), options.includeDirs, {}};
  unit = TranslationUnit::create(frontend, llvmContext);
  if (!unit)
    return mlir::failure();
  ASTContext &ast = unit->getASTContext();
  rewriter.setSourceMgr(ast.getSourceManager(), ast.getLangOpts());
  unit->getPreprocessor().addPPCallbacks(std::make_unique<Recorder>(*this));
  editDirectives(unit->getPreprocessor(), tokens.emplace(*unit));

  std::string prelude;
  for (StringRef macro : options.macros) {
    auto [name, value] = macro.split('\n').first.split('=');
    prelude +=
        formatv("#define {0} {1}\n", name, macro.contains('=') ? value : "1");
  }
  if (getSource(module) && !functions.empty())
    prelude += getSource(module).getValue();
  if (failed(parse(prelude, start)))
    return mlir::failure();
  for (mlir::Operation *op : functions) {
    StringRef text = getSource(op).getValue();
    StringRef symbol = mlir::SymbolTable::getSymbolName(op);
    bool isName = isValidAsciiIdentifier(text);
    if (failed(parse(isName ? "" : text, locate(op))))
      return mlir::failure();
    const FunctionDecl *decl =
        isName ? dyn_cast_if_present<FunctionDecl>(unit->lookup(text))
               : findProcessFunction(pieces.back().decls, symbol);
    if (!decl)
      return mlir::emitError(op->getLoc())
             << "the source of '" << symbol << "' defines no function";
    entries.try_emplace(symbol, Entry{decl, decl->getName(), &pieces.back()});
    unit->closeScope();
    for (auto &[name, named, isShared] : pieces.back().names)
      isShared = named->isInIdentifierNamespace(Decl::IDNS_Ordinary)
                     ? declaresSameEntity(unit->lookup(name), named)
                     : !unit->isInSnippet(named);
  }
  if (failed(readLibrary(frontend)))
    return mlir::failure();
  SmallVector<const Decl *> decls;
  for (const Piece &piece : pieces)
    decls.append(piece.decls);
  if (options.isCUDA && replaceComplexTypes(decls, *tokens)) {
    helpers.addComplexStructs(options.fastMath);
    taken.insert_range(
        llvm::split("creal crealf cimag cimagf conj conjf", ' '));
  }
  chooseNames();
  for (auto &entry : entries)
    makeSignature(entry.second);
  return mlir::success();
}

std::unique_ptr<Restatement> Restatement::read(mlir::ModuleOp module,
                                               const RestateOptions &options) {
  auto restatement = std::make_unique<ClangRestatement>(options);
  if (failed(restatement->read(module)))
    return nullptr;
  return restatement;
}

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

void ClangRestatement::chooseNames() {
  LangOptions cxx;
  cxx.CPlusPlus = cxx.CPlusPlus11 = cxx.CPlusPlus20 = cxx.Bool = true;
  cxx.CXXOperatorNames = true;
  IdentifierTable keywords(cxx);
  IdentifierTable &words = unit->getASTContext().Idents;
  llvm::StringMap<unsigned> lastNumber;
  auto makeName = [&](StringRef name) {
    for (unsigned &number = lastNumber[name];;) {
      std::string numbered = formatv("{0}_{1}", name, ++number + 1);
      if (words.find(numbered) == words.end() && taken.insert(numbered).second)
        return numbered;
    }
  };
  taken.insert_range(options.reserved.keys());
  taken.insert_range(kDeclaredOnDemand);

  for (Piece &piece : pieces) {
    llvm::StringSet<> seen;
    auto declare = [&](StringRef name, bool isShared) {
      if (seen.insert(name).second && !taken.insert(name).second)
        (isShared ? renamed : piece.renamed)[name] = makeName(name);
    };
    for (auto [name, decl, isShared] : piece.names)
      if ((getDefinition(decl) || getDynamicSize(decl, context)) &&
          (decl->isFirstDecl() || decl->getPreviousDecl()->isImplicit()))
        declare(name, isShared);
    for (auto [info, before] : piece.macros) {
      StringRef name = info->getName();
      // Another compiler may have any such macro, as nvcc has `__device__`.
      if (name.starts_with("__"))
        taken.insert(name);
      if (!before && (libraryMacros.contains(name) || name.starts_with("__") ||
                      llvm::is_contained(kDeclaredOnDemand, name)))
        declare(name, sharedMacros.contains(name));
    }
    // Any other name may have become a macro or a keyword.
    for (const Token &word : piece.words) {
      if (word.isNot(tok::raw_identifier) || word.isExpandDisabled())
        continue;
      StringRef name = word.getRawIdentifier();
      const IdentifierInfo &inCXX = keywords.get(name);
      bool isKeyword = options.forCXX &&
                       inCXX.getTokenID() != tok::identifier &&
                       words.get(name).getTokenID() == tok::identifier &&
                       !taken.contains(name);
      if ((isKeyword || libraryMacros.contains(name)) &&
          rename(name, piece) == name)
        (isKeyword ? renamed : piece.renamed)[name] =
            isKeyword ? makeName(name) : (name + "_").str();
    }
  }
}

StringRef ClangRestatement::rename(StringRef name, const Piece &piece) const {
  for (const auto *names : {&piece.renamed, &renamed})
    if (auto found = names->find(name); found != names->end())
      return found->second;
  return name;
}

std::string ClangRestatement::spell(QualType type, const Piece &piece) const {
  PrintingPolicy policy = unit->getASTContext().getPrintingPolicy();
  policy.Bool = true;
  policy.Restrict = false;
  std::string original = type.getAsString(policy), result;
  for (StringRef rest = original; !rest.empty();) {
    StringRef word =
        rest.take_while([](char c) { return isAsciiIdentifierContinue(c); });
    if (word.empty())
      word = rest.take_front();
    if (helpers.hasComplexStructs && rest.consume_front("_Complex ")) {
      result += helpers.spellComplex("");
      continue;
    }
    result += rename(word, piece);
    rest = rest.drop_front(word.size());
  }
  return result;
}

void ClangRestatement::makeSignature(Entry &entry) {
  ASTContext &ast = unit->getASTContext();
  auto spellElement = [&](QualType type) -> std::string {
    type = ast.getBaseElementType(type).getUnqualifiedType();
    if (!type->isBuiltinType())
      return spell(type, *entry.piece);
    type = type.getCanonicalType();
    auto bits = static_cast<unsigned>(ast.getTypeSize(type));
    bool isSigned = type->isSignedIntegerType();
    if (type == ast.getIntTypeForBitwidth(bits, isSigned))
      return formatv("{0}int{1}_t", isSigned ? "" : "u", bits);
    return spell(type, *entry.piece);
  };
  entry.signature.name = rename(entry.name, *entry.piece).str();
  if (!entry.decl->getReturnType()->isVoidType())
    entry.signature.result = spellElement(entry.decl->getReturnType());
  for (const ParmVarDecl *parameter : entry.decl->parameters()) {
    QualType type = parameter->getType();
    QualType pointee = type->getPointeeType();
    Signature::Parameter &result = entry.signature.parameters.emplace_back();
    result.isPointer = type->isPointerType();
    result.element = spellElement(result.isPointer ? pointee : type);
    if (!result.isPointer)
      continue;
    result.pointsToConst = ast.getBaseElementType(pointee).isConstQualified();
    if (pointee->isArrayType())
      result.cast = spell(ast.getPointerType(pointee), *entry.piece);
  }
}

//===----------------------------------------------------------------------===//
// Callers
//===----------------------------------------------------------------------===//

std::string ClangRestatement::findDeviceObstacle(StringRef symbol) {
  Decls reached;
  reach(entries.at(symbol).decl, reached);
  for (const Decl *decl : reached)
    if (std::string obstacle =
            c::findDeviceObstacle(decl, helpers.hasComplexStructs);
        !obstacle.empty())
      return obstacle;
  return {};
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

void ClangRestatement::editWords(const Piece &piece) {
  // Fields have names of their own, which only a macro or keyword can disturb.
  llvm::DenseSet<SourceLocation> fields;
  for (const Decl *decl : piece.decls)
    forEachFieldName(decl, [&](SourceLocation loc) {
      fields.insert(rewriter.getSourceMgr().getSpellingLoc(loc));
    });

  bool startsBrackets = false, isIncluded = false;
  ArrayRef<Token> words = piece.words;
  auto follows = [&](size_t index, StringRef word) {
    return index > 1 && words[index - 2].is(tok::hash) &&
           words[index - 1].is(tok::raw_identifier) &&
           words[index - 1].getRawIdentifier() == word;
  };
  for (auto [index, word] : llvm::enumerate(words)) {
    isIncluded =
        (isIncluded && !word.isAtStartOfLine()) || follows(index, "include");
    if (word.isNot(tok::raw_identifier) || isIncluded) {
      startsBrackets = word.is(tok::l_square);
      continue;
    }
    StringRef name = word.getRawIdentifier();
    if ((name == "once" && follows(index, "pragma")) ||
        (name == kFeatureGuard && follows(index, "undef"))) {
      tokens->overwrite({words[index - 2].getLocation(), word.getLocation()},
                        "");
      continue;
    }
    bool isField = fields.contains(word.getLocation()) ||
                   (index && words[index - 1].isOneOf(tok::period, tok::arrow));
    StringRef edited =
        isField && taken.contains(name) && !libraryMacros.contains(name)
            ? name
            : rename(name, piece);
    if (options.forCXX)
      edited = name == "complex" && word.isExpandDisabled()
                   ? "_Complex"
                   : translateKeyword(edited, startsBrackets);
    if (options.forCXX && !getCXXKeyword(name).empty())
      keywordsOfC.insert(name);
    startsBrackets &= edited.empty();
    if (edited != name)
      tokens->respell(word.getLocation(), edited);
  }
  editAttributes(words, *tokens);
}

/// Makes a variable of a dynamic size, if `decl` declares one. Each thread of
/// the host has its own, and so has each workgroup of a GPU.
bool ClangRestatement::editSize(const Decl *decl, const Piece &piece) {
  std::optional<Extent> extent = getDynamicSize(decl, context);
  if (!extent)
    return false;
  std::string name = rename(cast<VarDecl>(decl)->getName(), piece).str();
  const SourceManager &sources = rewriter.getSourceMgr();
  SourceLocation end = decl->getAttr<AsmLabelAttr>()->getLocation();
  end =
      Lexer::findNextToken(end, sources, rewriter.getLangOpts())->getLocation();
  tokens->replace({decl->getBeginLoc(), end}, decl->isUsed()
                                                  ? "FORSYDE_SIZE int " + name
                                                  : "extern const int " + name);
  // On a GPU it takes shared memory, of which a tile may need all.
  if (decl->isUsed())
    sizes.emplace_back(name, *extent);
  return true;
}

/// Appends to `epilogue` what ends the macros that later pieces see.
std::string ClangRestatement::writePiece(const Piece &piece,
                                         std::string &epilogue) {
  auto getText = [&](FileID file) {
    const llvm::RewriteBuffer &buffer = rewriter.getEditBuffer(file);
    std::string text(buffer.begin(), buffer.end());
    StringRef trimmed = text;
    trimmed.consume_front("\xEF\xBB\xBF");
    return trimmed.trim().str();
  };
  for (const Inclusion &inclusion : llvm::reverse(piece.inclusions))
    rewriter.ReplaceText(inclusion.directive,
                         inclusion.file.isValid()
                             ? getText(inclusion.file) + "\n"
                             : inclusion.replacement.str());
  std::string before, after;
  for (auto [info, earlier] : piece.macros) {
    StringRef name = rename(info->getName(), piece);
    std::string &end = sharedMacros.contains(info->getName()) &&
                               (&piece == &pieces.front() || !earlier)
                           ? epilogue
                           : after;
    if (earlier)
      before += formatv("#pragma push_macro(\"{0}\")\n", name);
    end += formatv(earlier ? "#pragma pop_macro(\"{0}\")\n" : "#undef {0}\n",
                   name);
  }
  // A name that a macro pastes together is no word that could be edited.
  const SourceManager &sources = rewriter.getSourceMgr();
  for (auto [name, decl, isShared] : piece.names)
    if (decl->isFirstDecl() && rename(name, piece) != name &&
        sources.isWrittenInScratchSpace(
            sources.getSpellingLoc(decl->getLocation()))) {
      before += formatv("#define {0} {1}\n", name, rename(name, piece));
      (isShared ? epilogue : after) += formatv("#undef {0}\n", name);
    }
  std::string text = getText(piece.file);
  if (StringRef(text).contains("#pragma pack") && &piece != &pieces.front()) {
    before += "#pragma pack(push)\n";
    after += "#pragma pack(pop)\n";
  }
  if (text.empty())
    return text;
  // A blank line ends a last line that ends in a backslash.
  return before + text + (text.back() == '\\' ? "\n\n" : "\n") + after + "\n";
}

FailureOr<Restatement::Text> ClangRestatement::write(bool observesIntegers) {
  // What nothing calls is compiled for the host.
  for (const Piece &piece : pieces)
    for (const Decl *decl : piece.decls)
      if (getCode(decl) && !onDevice.contains(decl) &&
          (isa<FunctionDecl>(decl) || !onDevice.empty()))
        reach(decl, onHost);
  Decls all = onHost;
  all.insert_range(onDevice);
  llvm::DenseSet<const Stmt *> overflows =
      findOverflows(all.getArrayRef(), observesIntegers);

  Text text = {headers, ""};
  text.stackBytes = countStackBytes(onHost.getArrayRef());
  std::set<std::string> macros;
  for (const Piece &piece : pieces) {
    editWords(piece);
    auto spellHere = [&](QualType type) { return spell(type, piece); };
    CodeEditor editor({*unit, *tokens, options, spellHere, overflows, onDevice,
                       helpers, macros});
    for (const Decl *decl : piece.decls)
      if (!editSize(decl, piece))
        editor.edit(decl);
    addQualifiers(piece.decls, {onHost, onDevice, options.forCXX}, *tokens,
                  text);
  }
  if (failed(tokens->apply(rewriter)))
    return mlir::failure();

  text.helpers = helpers;
  text.code =
      defineKeywords(keywordsOfC.getArrayRef()) + llvm::join(macros, "");
  if (!sizes.empty())
    text.code +=
        "#ifdef __CUDA_ARCH__\n#define FORSYDE_SIZE __shared__\n#else\n"
        "#define FORSYDE_SIZE static __thread\n#endif\n\n";
  if (options.forCXX)
    text.code += restateLibrary(onHost.getArrayRef(), onDevice.getArrayRef()) +
                 restateHeaders(headers, helpers.hasComplexStructs);
  std::string epilogue;
  for (const Piece &piece : pieces)
    text.code += writePiece(piece, epilogue);
  text.code += epilogue;
  return text;
}
