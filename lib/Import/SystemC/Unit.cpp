//===- Unit.cpp - One translation unit of the user's files ----------------===//

#include "Unit.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Sema.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;
using llvm::formatv;

static constexpr llvm::StringLiteral kPermissiveHeader =
#include "permissive.inc"
    ;
static constexpr llvm::StringLiteral kForSyDeHeader =
#include "forsyde.inc"
    ;
static constexpr llvm::StringLiteral kTokensHeader =
#include "tokens.inc"
    ;
static constexpr llvm::StringLiteral kSupportHeader =
#include "support.inc"
    ;
static constexpr llvm::StringLiteral kEndingHeader =
#include "ending.inc"
    ;

/// Warnings that Clang makes errors of, and GCC does not or did not.
static constexpr llvm::StringLiteral kTolerated[] = {
    "address-of-temporary",
    "implicit-function-declaration",
    "implicit-int",
    "incompatible-function-pointer-types",
    "incompatible-pointer-types",
    "int-conversion",
    "invalid-constexpr",
    "reserved-user-defined-literal",
    "return-mismatch"};

StringRef systemc::getEndingHeader() { return kEndingHeader; }

static std::string getLibraryHeader(const Build &build) {
  std::string text = kForSyDeHeader.str();
  if (build.usesTokenHelpers)
    text += kTokensHeader;
  // f2cc reads a function's file without compiling it.
  if (build.isF2cc)
    text += "using ForSyDe::abst_ext;\n";
  return text;
}

std::string systemc::getPrologue(const Build &build) {
  std::string text;
  for (StringRef macro : build.options.macros)
    text += formatv("#define {0} {1}\n", macro.split('=').first,
                    macro.contains('=') ? macro.split('=').second : "1");
  return (text + kPermissiveHeader + getLibraryHeader(build) + kSupportHeader)
      .str();
}

namespace {
/// Takes a unit's errors for as long as it lives.
class FaultFinder : DiagnosticConsumer {
public:
  FaultFinder(Unit &unit, bool narrowsPointers)
      : unit(unit), engine(unit.clang->getSema().getDiagnostics()),
        client(engine.getClient()) {
    engine.setClient(this, /*ShouldOwnClient=*/false);
    engine.setErrorLimit(0);
    engine.setFatalsAsError(true);
    // Only a warning tells where an integer becomes a pointer again.
    engine.setIgnoreAllWarnings(!narrowsPointers);
    for (StringRef group : kTolerated)
      engine.setSeverityForGroup(diag::Flavor::WarningOrError, group,
                                 diag::Severity::Ignored);
  }
  ~FaultFinder() override {
    engine.setClient(client, /*ShouldOwnClient=*/false);
    engine.setIgnoreAllWarnings(true);
  }

  std::vector<Fault> faults;

private:
  void HandleDiagnostic(DiagnosticsEngine::Level level,
                        const Diagnostic &info) override;
  SourceLocation findCulprit(SourceLocation loc) const;

  Unit &unit;
  DiagnosticsEngine &engine;
  DiagnosticConsumer *client;
  /// Of the error that notes belong to. Invalid after a warning.
  SourceLocation lastError;
};
} // namespace

SourceLocation FaultFinder::findCulprit(SourceLocation loc) const {
  const Sema &sema = unit.clang->getSema();
  const SourceManager &sources = sema.getSourceManager();
  for (const Sema::CodeSynthesisContext &use : sema.CodeSynthesisContexts)
    if (SourceLocation place =
            sources.getExpansionLoc(use.PointOfInstantiation);
        place.isValid() && unit.headers.isUserFile(sources.getFilename(place)))
      return place;
  return sources.getExpansionLoc(loc);
}

void FaultFinder::HandleDiagnostic(DiagnosticsEngine::Level level,
                                   const Diagnostic &info) {
  bool isNote = level == DiagnosticsEngine::Note;
  if (!isNote)
    lastError = info.getLocation();
  else if (lastError.isInvalid())
    return;
  auto patches = permit(info, lastError, unit.clang->getSema().getLangOpts());
  if (!isNote && level < DiagnosticsEngine::Error && patches.empty()) {
    lastError = {};
    return;
  }
  SmallString<128> message;
  info.FormatDiagnostic(message);
  mlir::Location loc = unit.clang->locate(info.getLocation());
  if (!isNote)
    faults.push_back({findCulprit(info.getLocation()),
                      message.starts_with("redefinition"),
                      {},
                      {loc, mlir::DiagnosticSeverity::Error}});
  Fault &fault = faults.back();
  (isNote ? fault.report.attachNote(loc) : fault.report) << Twine(message);
  if (fault.patches.empty())
    fault.patches = std::move(patches);
}

/// What a unit has before the user's files.
static std::string getPreamble(Unit::Role role) {
  if (role == Unit::HelperInC)
    return "_Noreturn void forsyde_lost(int, int);\n";
  std::string text =
      formatv("#define FORSYDE_IMPORT\n#include \"{0}/permissive.hpp\"\n",
              c::CXXOptions::kFolder);
  if (role == Unit::Main)
    text += formatv("#include \"{0}/forsyde.hpp\"\n"
                    "#include \"{0}/support.hpp\"\n",
                    c::CXXOptions::kFolder);
  return text;
}

static std::unique_ptr<Unit> startUnit(const Build &build, Unit::Role role) {
  auto unit = std::make_unique<Unit>();
  std::string library = "#pragma once\n" + getLibraryHeader(build);
  std::string old = ("#include <systemc>\n" + kSystemCHeader).str();
  c::CXXOptions cxx;
  cxx.headers = {
      {"permissive.hpp", kPermissiveHeader},   {"forsyde.hpp", library},
      {"support.hpp", kSupportHeader},         {"ending.hpp", kEndingHeader},
      {"systemc", "#include <forsyde.hpp>\n"}, {"systemc.h", old}};
  cxx.skipsBody = [&headers = unit->headers](Decl *decl, SourceLocation body) {
    return headers.skipsBody(decl, body);
  };
  unit->clang = c::TranslationUnit::create(
      build.options, build.context, role == Unit::HelperInC ? nullptr : &cxx);
  if (!unit->clang)
    return nullptr;
  unit->headers.watch(unit->clang->getPreprocessor());
  return unit;
}

std::unique_ptr<Unit> Unit::parse(const Build &build, Role role,
                                  ArrayRef<std::string> files,
                                  Repairs &repairs) {
  SourceText top(mlir::FileLineColLoc::get(build.options.file, 1, 1));
  std::string text = getPreamble(role);
  for (const std::string &file : files)
    text += "#include \"" + file + "\"\n";
  for (;;) {
    std::unique_ptr<Unit> unit = startUnit(build, role);
    if (!unit)
      return nullptr;
    Sema &sema = unit->clang->getSema();
    repairs.apply(sema.getSourceManager());
    FaultFinder finder(*unit, repairs.narrowsPointers);
    auto decls = unit->clang->parse({top, "", text});
    if (failed(decls))
      return nullptr;
    sema.DefineUsedVTables();
    sema.PerformPendingInstantiations();
    if (build.options.filesRead)
      for (StringRef file : unit->headers.getFiles().keys())
        build.options.filesRead->emplace(file);
    if (finder.faults.empty()) {
      unit->clang->generateCode(*decls);
      unit->declarations.emplace(*unit->clang);
      return unit;
    }
    if (succeeded(repairs.mend(
            finder.faults, unit->headers, sema.getSourceManager(),
            [&](SourceLocation loc) { return unit->clang->locate(loc); })))
      continue;
    for (Fault &fault : finder.faults)
      top.getLoc().getContext()->getDiagEngine().emit(std::move(fault.report));
    return nullptr;
  }
}
