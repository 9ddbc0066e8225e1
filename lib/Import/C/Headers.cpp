//===- Headers.cpp - Whether texts can share their headers ----------------===//
//
// A scratch unit reads each text with headers of its own, and notes what each
// guarded header comes to. Sharing would be wrong if
//
//   - a later text gets other declarations or macros from a header;
//   - a header that two texts read uses what one of them has declared; or
//   - a text mentions a macro that only another text's header defines.
//
//===----------------------------------------------------------------------===//

#include "Headers.h"
#include "ScopeRecorder.h"
#include "TranslationUnit.h"
#include "forsyde/Import/C/Words.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Decl.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/FileSystem.h"
#include <map>

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

namespace {

/// What a guarded header, with the unguarded ones inside it, gives one text.
struct Reading {
  /// As they are after preprocessing.
  std::set<std::string> decls;
  /// The name of each that it defines or removes, and the directive's offset.
  std::set<std::pair<std::string, unsigned>> macros;
  bool usesText = false;
};

using Readings = std::map<llvm::sys::fs::UniqueID, Reading>;

class Survey {
public:
  Survey(const FrontendOptions &options, StringRef prelude)
      : options(options), prelude(prelude) {}

  /// Returns false if the text cannot share the headers of those before it.
  bool add(const SourceText &text);

private:
  mlir::LogicalResult start();
  /// That of the nearest guarded header around `loc`; null for the text.
  Reading *getReading(SourceLocation loc, Readings &readings);
  /// Of the text that was parsed last.
  Readings read();
  bool mentionsOthersMacro(const Readings &readings);

  const FrontendOptions &options;
  StringRef prelude;
  llvm::LLVMContext context;
  ScopeChanges changes;
  std::unique_ptr<TranslationUnit> unit;
  /// The last declaration that is accounted for.
  const Decl *lastDecl = nullptr;
  /// Of each header, by the first text that includes it.
  Readings shared;
};

} // namespace

mlir::LogicalResult Survey::start() {
  unit = TranslationUnit::create(options, context);
  if (!unit)
    return mlir::failure();
  unit->getPreprocessor().addPPCallbacks(
      std::make_unique<ScopeRecorder>(changes));
  if (failed(unit->parse(
          {SourceText(mlir::FileLineColLoc::get(options.file, 1, 1)), "",
           (prelude + "\n#define " + TranslationUnit::kSeparateHeaders)
               .str()})))
    return mlir::failure();
  for (const Decl *decl :
       unit->getASTContext().getTranslationUnitDecl()->decls())
    lastDecl = decl;
  return mlir::success();
}

Reading *Survey::getReading(SourceLocation loc, Readings &readings) {
  Preprocessor &preprocessor = unit->getPreprocessor();
  const SourceManager &sources = preprocessor.getSourceManager();
  FileID file = sources.getFileID(sources.getExpansionLoc(loc));
  while (OptionalFileEntryRef header = getHeader(sources, file)) {
    if (preprocessor.getHeaderSearchInfo().isFileMultipleIncludeGuarded(
            *header))
      return &readings[header->getUniqueID()];
    file = sources.getFileID(sources.getIncludeLoc(file));
  }
  return nullptr;
}

static void addNames(const Decl *decl, llvm::StringSet<> &names) {
  if (const auto *named = dyn_cast<NamedDecl>(decl);
      named && named->getIdentifier() && !isa<FieldDecl>(decl))
    names.insert(named->getName());
  if (const auto *tag = dyn_cast<TagDecl>(decl))
    for (const Decl *member : tag->decls())
      addNames(member, names);
}

Readings Survey::read() {
  const SourceManager &sources = unit->getASTContext().getSourceManager();
  Readings readings;
  for (FileID file : changes.files)
    getReading(sources.getLocForStartOfFile(file), readings);

  for (const MacroChange &change : changes.macros) {
    if (sources.isInSystemHeader(change.loc))
      continue;
    if (Reading *reading = getReading(change.loc, readings))
      reading->macros.emplace(change.name->getName(),
                              sources.getFileOffset(change.loc));
  }

  PrintingPolicy policy = unit->getASTContext().getPrintingPolicy();
  policy.AnonymousTagLocations = false;
  llvm::StringSet<> ownNames;
  while (const Decl *decl = lastDecl->getNextDeclInContext()) {
    lastDecl = decl;
    if (decl->isImplicit() ||
        sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation())))
      continue;
    Reading *reading = getReading(decl->getLocation(), readings);
    if (!reading) {
      addNames(decl, ownNames);
      continue;
    }
    std::string code;
    llvm::raw_string_ostream os(code);
    decl->print(os, policy);
    reading->usesText |= llvm::any_of(getWords(code), [&](StringRef word) {
      return ownNames.contains(word);
    });
    reading->decls.insert(std::move(code));
  }
  return readings;
}

bool Survey::mentionsOthersMacro(const Readings &readings) {
  llvm::StringSet<> others;
  for (const auto &[header, reading] : shared)
    if (!readings.count(header))
      others.insert_range(llvm::make_first_range(reading.macros));
  const SourceManager &sources = unit->getASTContext().getSourceManager();
  for (FileID file : changes.files) {
    Lexer lexer(file, sources.getBufferOrFake(file), sources,
                unit->getASTContext().getLangOpts());
    Token word;
    for (lexer.LexFromRawLexer(word); word.isNot(tok::eof);
         lexer.LexFromRawLexer(word))
      if (word.is(tok::raw_identifier) &&
          others.contains(word.getRawIdentifier()))
        return true;
  }
  return false;
}

bool Survey::add(const SourceText &text) {
  if (!unit && failed(start()))
    return false;
  changes = {};
  bool standsAlone = succeeded(unit->parseInScope({text, ""}));
  Readings readings = read();
  if (standsAlone && mentionsOthersMacro(readings))
    return false;
  // A text may rely on another's headers, but a unit is of no use after errors.
  if (standsAlone)
    unit->closeScope();
  else
    unit.reset();

  for (const auto &[header, own] : readings) {
    auto [entry, isNew] = shared.try_emplace(header, own);
    const Reading &first = entry->second;
    // The first may get more, such as the definitions behind prototypes.
    if (!isNew &&
        (own.usesText || first.usesText || own.macros != first.macros ||
         !llvm::includes(first.decls, own.decls)))
      return false;
  }
  return true;
}

bool c::mayIncludeUserHeader(StringRef text,
                             ArrayRef<std::string> includeDirs) {
  return llvm::any_of(
      llvm::drop_begin(llvm::split(text, "include")), [&](StringRef rest) {
        rest = rest.ltrim();
        return !rest.consume_front("<") ||
               llvm::any_of(includeDirs, [&](const std::string &dir) {
                 return llvm::sys::fs::exists(dir + "/" +
                                              rest.split('>').first);
               });
      });
}

bool c::canShareHeaders(const FrontendOptions &options, StringRef prelude,
                        ArrayRef<const SourceText *> texts) {
  llvm::StringSet<> seen;
  SmallVector<const SourceText *> distinct;
  for (const SourceText *text : texts)
    if (seen.insert(text->trimmed()).second)
      distinct.push_back(text);
  if (distinct.size() < 2 || llvm::none_of(distinct, [&](auto *text) {
        return mayIncludeUserHeader(text->str(), options.includeDirs);
      }))
    return true;

  // The real unit gives the messages.
  mlir::ScopedDiagnosticHandler quiet(
      options.file.getContext(),
      [](mlir::Diagnostic &) { return mlir::success(); });
  Survey survey(options, prelude);
  return llvm::all_of(
      distinct, [&](const SourceText *text) { return survey.add(*text); });
}
