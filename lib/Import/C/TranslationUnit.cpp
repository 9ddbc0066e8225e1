//===- TranslationUnit.cpp - Clang, fed piece by piece --------------------===//
//
// The main file is empty. Each snippet is entered like an included file and
// parsed up to the main file's end, so that an unclosed brace or comment cannot
// spill into the next one.
//
//===----------------------------------------------------------------------===//

#include "TranslationUnit.h"
#include "Blocks.h"
#include "CodeRecorder.h"
#include "ConstantDivisions.h"
#include "MathDeclarations.h"
#include "Scope.h"
#include "forsyde/Dialect/ForSyDe/IR/SizeSymbols.h"
#include "forsyde/Import/C/Words.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Driver/CreateInvocationFromArgs.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Parse/Parser.h"
#include "clang/Sema/Sema.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using mlir::FailureOr;

namespace {

/// Sets Clang up for code generation, and leaves the parsing to us.
struct SetUpAction : ASTFrontendAction {
  explicit SetUpAction(llvm::LLVMContext &context) : context(context) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 StringRef file) override {
    if (compiler.getLangOpts().CPlusPlus) {
      auto consumer = std::make_unique<CodeRecorder>();
      recorder = consumer.get();
      return consumer;
    }
    auto consumer = CreateLLVMCodeGen(compiler, "model", context);
    generator = consumer.get();
    return consumer;
  }

  llvm::LLVMContext &context;
  CodeGenerator *generator = nullptr;
  /// For C++, instead.
  CodeRecorder *recorder = nullptr;
};

/// Lets the preprocessor come to the end of the main file any number of times.
/// Its incremental mode does that, but must be off at all other times, because
/// in C it also makes Sema keep local names visible after their block.
struct MainFileKeeper : PPCallbacks {
  explicit MainFileKeeper(Preprocessor &preprocessor)
      : preprocessor(preprocessor) {
    preprocessor.setTokenWatcher([&](const Token &) {
      preprocessor.enableIncrementalProcessing(false);
    });
  }

  void LexedFileChanged(FileID file, LexedFileChangeReason,
                        SrcMgr::CharacteristicKind, FileID,
                        SourceLocation) override {
    preprocessor.enableIncrementalProcessing(
        file == preprocessor.getSourceManager().getMainFileID());
  }

  Preprocessor &preprocessor;
};

class ClangUnit final : public TranslationUnit, DiagnosticConsumer {
public:
  ClangUnit(mlir::StringAttr file, llvm::LLVMContext &context)
      : fileLoc(mlir::FileLineColLoc::get(file, 1, 1)), action(context) {}
  ~ClangUnit() override;

  mlir::LogicalResult start(const c::FrontendOptions &options,
                            const CXXOptions *cxx);

  ASTContext &getASTContext() override { return compiler->getASTContext(); }
  Preprocessor &getPreprocessor() override {
    return compiler->getPreprocessor();
  }
  Sema &getSema() override { return compiler->getSema(); }
  FailureOr<Decls> parse(const Snippet &snippet) override;
  void generateCode(ArrayRef<Decl *> decls) override;
  FailureOr<Decls> parseInScope(const Snippet &snippet) override;
  bool isInSnippet(const Decl *decl) override {
    return scope->contains(decl->getLocation());
  }
  void closeScope() override { scope->close(buffers.size()); }
  NamedDecl *lookup(StringRef name) override;
  bool isList(StringRef text) override;
  StringRef getTypeName(QualType type) override;
  mlir::Location locate(SourceLocation loc) override;
  mlir::Location locate(StringRef file, unsigned line,
                        unsigned column) override;
  std::unique_ptr<llvm::Module>
  takeModule(llvm::function_ref<void(llvm::Module &)> prune) override;

private:
  /// Where the characters of a snippet's buffer came from.
  struct Origin {
    SourceText text;
    size_t prefixSize;
  };

  void HandleDiagnostic(DiagnosticsEngine::Level level,
                        const Diagnostic &info) override;
  /// Emits the pending message, and says whether all is well so far.
  mlir::LogicalResult flushDiagnostics();
  FileID createFile(StringRef code, SourceLocation includeLoc);
  mlir::LogicalResult checkDefined(const llvm::GlobalValue &symbol,
                                   CodeGenerator &generator);

  mlir::FileLineColLoc fileLoc;
  std::set<std::string> *filesRead = nullptr;
  /// The model's folder, and those of -I.
  SmallVector<SmallString<128>, 1> roots;
  SetUpAction action;
  std::optional<c::Scope> scope;
  std::unique_ptr<CompilerInstance> compiler;
  std::unique_ptr<Parser> parser;

  llvm::DenseMap<FileID, Origin> origins;
  llvm::StringMap<FileID> buffers;
  FileID lastFile;
  std::string subject;
  /// The message to which Clang may yet add notes.
  std::optional<mlir::InFlightDiagnostic> pending;

  llvm::DenseMap<QualType, TypedefDecl *> typedefs;
};

} // namespace

//===----------------------------------------------------------------------===//
// Life cycle
//===----------------------------------------------------------------------===//

static std::vector<std::string> getArguments(const c::FrontendOptions &options,
                                             bool isCXX) {
  StringRef folder = llvm::sys::path::parent_path(options.file.getValue());
  std::vector<std::string> arguments = {
      "clang", "-resource-dir", options.resourceDir, "-fPIC",
      // Without -O2, every function would be marked as not to be optimised.
      "-O2", "-fno-stack-protector", "-U_FORTIFY_SOURCE",
      // The arithmetic that docs/numbers.md promises.
      "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing",
      // The full rules for infinities need a library that a GPU lacks.
      "-fcomplex-arithmetic=improved",
      // A snippet is an included file, whose pragmas end with it.
      "-Wno-pragma-pack",
      // Only to locate ops and remarks.
      "-gline-tables-only", "-fdebug-compilation-dir=.",
      // Part of a value would be lost.
      "-Werror=excess-initializers", "-iquote",
      folder.empty() ? "." : folder.str()};
  if (isCXX)
    arguments.insert(arguments.end(),
                     {"-xc++", "-std=gnu++17", "-I", CXXOptions::kFolder.str(),
                      // The runtime lets one thread at a time at the variables.
                      "-fno-threadsafe-statics", "-Xclang",
                      "-mno-constructor-aliases", "-fno-sized-deallocation",
                      // What GCC, which most models were built with, lets pass.
                      "-Wno-c++11-narrowing", "-Wno-register", "-w",
                      "-fno-strict-return"});
  else
    // No other unit could hold the definition of an `inline` function.
    arguments.insert(arguments.end(), {"-xc", "-std=gnu17", "-fgnu89-inline"});
  for (const std::string &dir : options.includeDirs)
    arguments.insert(arguments.end(), {"-I", dir});
  for (const std::string &macro : options.macros)
    arguments.insert(arguments.end(), {"-D", macro});
  arguments.emplace_back("-");
  return arguments;
}

mlir::LogicalResult ClangUnit::start(const c::FrontendOptions &options,
                                     const CXXOptions *cxx) {
  filesRead = options.filesRead;
  roots.emplace_back(llvm::sys::path::parent_path(options.file.getValue()));
  for (StringRef folder : options.includeDirs)
    roots.emplace_back(folder);
  std::vector<std::string> arguments = getArguments(options, cxx != nullptr);
  DiagnosticOptions driverOptions;
  CreateInvocationOptions invocationOptions;
  invocationOptions.Diags = CompilerInstance::createDiagnostics(
      *llvm::vfs::getRealFileSystem(), driverOptions, this,
      /*ShouldOwnClient=*/false);
  std::shared_ptr<CompilerInvocation> invocation = createInvocation(
      llvm::map_to_vector(arguments, [](auto &text) { return text.c_str(); }),
      invocationOptions);
  if (failed(flushDiagnostics()) || !invocation)
    return mlir::emitError(fileLoc, "cannot start Clang");
  invocation->getFrontendOpts().DisableFree = false;
  invocation->getCodeGenOpts().DisableFree = false;

  compiler = std::make_unique<CompilerInstance>(invocation);
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      llvm::vfs::getRealFileSystem());
  if (cxx) {
    auto own = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
    for (auto [name, text] : cxx->headers)
      own->addFile(CXXOptions::kFolder + "/" + name, /*ModificationTime=*/0,
                   llvm::MemoryBuffer::getMemBufferCopy(
                       ("#pragma GCC system_header\n" + text).str()));
    files->pushOverlay(own);
  }
  compiler->createVirtualFileSystem(files);
  compiler->createDiagnostics(this, /*ShouldOwnClient=*/false);
  // f2cc's models call sqrtf and the like without including anything.
  compiler->getDiagnostics().setSeverity(
      diag::ext_implicit_lib_function_decl_c99, diag::Severity::Ignored, {});
  compiler->getDiagnostics().setSeverity(diag::warn_pp_undef_identifier,
                                         diag::Severity::Warning, {});
  FrontendInputFile mainFile(llvm::MemoryBufferRef("", "<model>"),
                             cxx ? Language::CXX : Language::C);
  if (!compiler->createTarget() || !action.BeginSourceFile(*compiler, mainFile))
    return mlir::emitError(fileLoc, "cannot start Clang");

  Preprocessor &preprocessor = compiler->getPreprocessor();
  preprocessor.addPPCallbacks(std::make_unique<MainFileKeeper>(preprocessor));
  compiler->createSema(TU_Complete, nullptr);
  scope.emplace(compiler->getSema());
  if (!cxx)
    declareMathOnDemand(compiler->getSema());
  parser = std::make_unique<Parser>(preprocessor, compiler->getSema(),
                                    /*SkipFunctionBodies=*/cxx != nullptr);
  if (cxx)
    action.recorder->skipsBody = [this, skips = cxx->skipsBody](Decl *decl) {
      return skips(decl, parser->getCurToken().getLocation());
    };
  preprocessor.EnterMainSourceFile();
  parser->Initialize();
  return flushDiagnostics();
}

ClangUnit::~ClangUnit() {
  if (!parser)
    return;
  parser.reset();
  action.EndSourceFile();
}

std::unique_ptr<TranslationUnit>
TranslationUnit::create(const c::FrontendOptions &options,
                        llvm::LLVMContext &context, const CXXOptions *cxx) {
  auto unit = std::make_unique<ClangUnit>(options.file, context);
  if (failed(unit->start(options, cxx)))
    return nullptr;
  return unit;
}

/// Nothing but the C library is linked with a model.
mlir::LogicalResult ClangUnit::checkDefined(const llvm::GlobalValue &symbol,
                                            CodeGenerator &generator) {
  if (!symbol.isDeclaration() || symbol.use_empty() ||
      c::isProvidedOnDemand(symbol) ||
      symbol.getName().starts_with(kSizeSymbolPrefix))
    return mlir::success();
  const Decl *decl = generator.GetDeclForMangledName(symbol.getName());
  if (const FunctionDecl *wrong = c::findWrongDeclaration(decl))
    return mlir::emitError(locate(wrong->getLocation()))
           << "'" << symbol.getName() << "' has the type '"
           << wrong->getFirstDecl()->getType().getAsString()
           << "'; remove this declaration";
  if (!decl || llvm::any_of(decl->redecls(), [&](const Decl *other) {
        return other->hasAttr<BuiltinAttr>() ||
               compiler->getSourceManager().isInSystemHeader(
                   other->getLocation());
      }))
    return mlir::success();
  return mlir::emitError(locate(decl->getLocation()))
         << "'" << llvm::demangle(symbol.getName())
         << "' is declared but never defined; define it, or include the "
            "library header that declares it";
}

std::unique_ptr<llvm::Module>
ClangUnit::takeModule(llvm::function_ref<void(llvm::Module &)> prune) {
  subject.clear();
  std::unique_ptr<CodeGenerator> fresh;
  if (action.recorder) {
    compiler->getSema().ActOnEndOfTranslationUnitFragment(
        TUFragmentKind::Normal);
    fresh = CreateLLVMCodeGen(*compiler, "model", action.context);
    fresh->Initialize(getASTContext());
    action.recorder->replay(*fresh);
  } else {
    compiler->getSema().ActOnEndOfTranslationUnit();
  }
  CodeGenerator &generator = fresh ? *fresh : *action.generator;
  generator.HandleTranslationUnit(getASTContext());
  if (failed(flushDiagnostics()))
    return nullptr;
  if (prune)
    prune(*generator.GetModule());
  for (llvm::GlobalValue &symbol : generator.GetModule()->global_values())
    if (failed(checkDefined(symbol, generator)))
      return nullptr;
  const SourceManager &sources = compiler->getSourceManager();
  if (filesRead)
    for (auto file = sources.fileinfo_begin(); file != sources.fileinfo_end();
         ++file)
      if (!file->first.getName().starts_with(CXXOptions::kFolder) &&
          !sources.isFileOverridden(file->first))
        filesRead->insert(file->first.getName().str());
  return generator.ReleaseModule();
}

//===----------------------------------------------------------------------===//
// Diagnostics
//===----------------------------------------------------------------------===//

mlir::Location ClangUnit::locate(SourceLocation loc) {
  if (loc.isInvalid())
    return fileLoc;
  SourceManager &sources = compiler->getSourceManager();
  loc = sources.getFileLoc(loc);
  auto [file, offset] = sources.getDecomposedLoc(loc);
  // What is missing at the end of a snippet is found in the main file.
  if (file == sources.getMainFileID() && lastFile.isValid())
    std::tie(file, offset) =
        sources.getDecomposedLoc(sources.getLocForEndOfFile(lastFile));

  auto origin = origins.find(file);
  if (origin == origins.end()) {
    PresumedLoc place = sources.getPresumedLoc(loc);
    return mlir::FileLineColLoc::get(fileLoc.getContext(), place.getFilename(),
                                     place.getLine(), place.getColumn());
  }
  const auto &[text, prefixSize] = origin->second;
  if (offset < prefixSize || text.trimmed().empty())
    return text.getLoc();
  return text.locate(std::min(offset - prefixSize, text.str().rtrim().size()));
}

mlir::Location ClangUnit::locate(StringRef file, unsigned line,
                                 unsigned column) {
  auto buffer = buffers.find(llvm::sys::path::filename(file));
  if (buffer == buffers.end())
    return mlir::FileLineColLoc::get(fileLoc.getContext(), file, line, column);
  return locate(compiler->getSourceManager().translateLineCol(
      buffer->second, std::max(line, 1U), std::max(column, 1U)));
}

void ClangUnit::HandleDiagnostic(DiagnosticsEngine::Level level,
                                 const Diagnostic &info) {
  SmallString<128> message;
  if (info.getID() == diag::warn_pp_undef_identifier) {
    // `#if` takes any name for 0, which is a mistake if it has another value.
    const IdentifierInfo *name = info.getArgIdentifier(0);
    if (!isa_and_present<EnumConstantDecl>(lookup(name->getName())))
      return;
    level = DiagnosticsEngine::Error;
    message = {"'#if' cannot see the constant '", name->getName(),
               "'; use 'if'"};
  } else {
    info.FormatDiagnostic(message);
  }
  message = llvm::join(llvm::split(message, kOwnSuffix), "");
  // Without its header, `complex` is just a name, and the error says little.
  if (level >= DiagnosticsEngine::Error && getNumErrors() == 0 && parser &&
      lastFile.isValid() && !getPreprocessor().isMacroDefined("complex") &&
      !compiler->getLangOpts().CPlusPlus) {
    std::vector<StringRef> words =
        getWords(compiler->getSourceManager().getBufferData(lastFile));
    auto isType = [](StringRef a, StringRef b) {
      auto isReal = [](StringRef word) {
        return word == "float" || word == "double";
      };
      return (isReal(a) && b == "complex") || (a == "complex" && isReal(b));
    };
    if (llvm::adjacent_find(words, isType) != words.end() ||
        message.ends_with("identifier 'I'"))
      message += "; 'complex' and 'I' need #include <complex.h>";
  }
  DiagnosticConsumer::HandleDiagnostic(level, info);
  mlir::Location loc = locate(info.getLocation());
  if (level == DiagnosticsEngine::Note) {
    if (pending)
      pending->attachNote(loc) << Twine(message);
    return;
  }
  pending.emplace(level >= DiagnosticsEngine::Error ? mlir::emitError(loc)
                                                    : mlir::emitWarning(loc));
  *pending << subject + (subject.empty() ? "" : ": ") + message;
}

mlir::LogicalResult ClangUnit::flushDiagnostics() {
  pending.reset();
  return mlir::success(getNumErrors() == 0);
}

//===----------------------------------------------------------------------===//
// Parsing
//===----------------------------------------------------------------------===//

OptionalFileEntryRef c::getHeader(const SourceManager &sources, FileID file) {
  OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
  return entry && !sources.isFileOverridden(*entry) ? entry : std::nullopt;
}

/// The folder that follows `kOwnHeaders`, if the code starts with that.
static std::optional<std::string> getOwnFolder(StringRef code) {
  if (!code.consume_front(TranslationUnit::kOwnHeaders))
    return std::nullopt;
  return llvm::expectedToOptional(
      llvm::json::parse<std::string>(code.split('\n').first));
}

/// Clang seeks a header beside the file that includes it. So a snippet with a
/// folder of its own has to seem a file in there.
FileID ClangUnit::createFile(StringRef code, SourceLocation includeLoc) {
  SourceManager &sources = compiler->getSourceManager();
  std::string name = "<text " + std::to_string(buffers.size()) + ">";
  std::string folder = getOwnFolder(code).value_or("");
  if (folder.empty())
    return buffers[name] = sources.createFileID(
               llvm::MemoryBuffer::getMemBufferCopy(code, name), SrcMgr::C_User,
               /*LoadedID=*/0, /*LoadedOffset=*/0, includeLoc);

  for (SmallString<128> path : roots) {
    if (llvm::sys::path::is_absolute(folder))
      path.clear();
    llvm::sys::path::append(path, folder);
    if (!llvm::sys::fs::is_directory(path))
      continue;
    llvm::sys::path::append(path, name);
    FileEntryRef entry = compiler->getFileManager().getVirtualFileRef(
        path, off_t(code.size()), /*ModificationTime=*/0);
    // The search expects a record of each file that includes another.
    getPreprocessor().getHeaderSearchInfo().getFileInfo(entry);
    sources.overrideFileContents(
        entry, llvm::MemoryBuffer::getMemBufferCopy(code, name));
    return buffers[name] =
               sources.createFileID(entry, includeLoc, SrcMgr::C_User);
  }
  mlir::emitError(fileLoc) << "cannot find the folder '" << folder
                           << "' with the headers of a block; give -I with the "
                              "folder that holds it";
  return {};
}

FailureOr<TranslationUnit::Decls> ClangUnit::parse(const Snippet &snippet) {
  SourceManager &sources = compiler->getSourceManager();
  SourceLocation includeLoc =
      sources.getLocForStartOfFile(sources.getMainFileID());
  lastFile = createFile(snippet.prefix + snippet.text.str().str() + "\n" +
                            snippet.suffix + "\n",
                        includeLoc);
  if (lastFile.isInvalid())
    return mlir::failure();
  origins.try_emplace(lastFile, Origin{snippet.text, snippet.prefix.size()});
  subject = snippet.subject.str();

  compiler->getPreprocessor().EnterSourceFile(lastFile, nullptr, includeLoc);
  parser->ConsumeToken();
  Decls decls;
  while (parser->getCurToken().isNot(tok::eof)) {
    Parser::DeclGroupPtrTy group;
    auto state = Sema::ModuleImportState::NotACXX20Module;
    parser->ParseTopLevelDecl(group, state);
    if (group)
      for (Decl *decl : group.get())
        decls.push_back(decl);
  }
  if (failed(flushDiagnostics()))
    return mlir::failure();
  return decls;
}

void ClangUnit::generateCode(ArrayRef<Decl *> decls) {
  llvm::for_each(decls, c::keepConstantDivisions);
  for (Decl *decl : decls)
    compiler->getASTConsumer().HandleTopLevelDecl(DeclGroupRef(decl));
}

NamedDecl *ClangUnit::lookup(StringRef name) {
  Sema &sema = compiler->getSema();
  return sema.LookupSingleName(sema.TUScope, &getASTContext().Idents.get(name),
                               {}, Sema::LookupOrdinaryName);
}

bool ClangUnit::isList(StringRef text) {
  const MacroInfo *macro = compiler->getPreprocessor().getMacroInfo(
      &getASTContext().Idents.get(text.take_while(
          [](char c) { return llvm::isAlnum(c) || c == '_'; })));
  if (macro && !macro->tokens_empty())
    return macro->getReplacementToken(0).isOneOf(tok::l_brace,
                                                 tok::string_literal);
  // The lexer skips comments.
  std::string buffer = text.str();
  Lexer lexer({}, compiler->getLangOpts(), buffer.data(), buffer.data(),
              buffer.data() + buffer.size());
  Token first;
  lexer.LexFromRawLexer(first);
  return first.isOneOf(tok::l_brace, tok::string_literal);
}

StringRef ClangUnit::getTypeName(QualType type) {
  if (const auto *builtin = type->getAs<BuiltinType>())
    return builtin->getName(getASTContext().getPrintingPolicy());
  TypedefDecl *&decl = typedefs[type.getCanonicalType()];
  if (!decl) {
    decl = getASTContext().buildImplicitTypedef(
        type, "__forsyde_type_" + std::to_string(typedefs.size()));
    Sema &sema = compiler->getSema();
    sema.PushOnScopeChains(decl, sema.TUScope, /*AddToContext=*/false);
  }
  return decl->getName();
}

FailureOr<TranslationUnit::Decls>
ClangUnit::parseInScope(const Snippet &snippet) {
  std::string code = snippet.prefix + snippet.text.str().str();
  scope->open(getOwnFolder(code).has_value(),
              StringRef(code).contains(kHidesModel));
  Sema &sema = compiler->getSema();
  Sema::FPFeaturesStateRAII keepFloatPragmas(sema);
  llvm::SaveAndRestore keepPacking(sema.AlignPackStack.CurrentValue);
  FailureOr<Decls> decls = parse(snippet);
  scope->endText(lastFile);
  return decls;
}
