//===- Scope.cpp - A file scope for one function's text -------------------===//

#include "Scope.h"
#include "TranslationUnit.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclContextInternals.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Sema.h"

using namespace clang;
using namespace forsyde;

c::Scope::Scope(Sema &sema)
    : sema(sema), preprocessor(sema.getPreprocessor()),
      sources(sema.getSourceManager()),
      headers(preprocessor.getHeaderSearchInfo()) {
  preprocessor.addPPCallbacks(std::make_unique<ScopeRecorder>(changes));
}

void c::Scope::open(bool ownsHeaders, bool rereadsHeaders) {
  if (!start)
    start = *sema.getASTContext().getTranslationUnitDecl()->decls_begin();
  while (Decl *next = start->getNextDeclInContext())
    start = next;
  changes = {};
  hasOwnHeaders = ownsHeaders;
  if (!rereadsHeaders)
    return;
  for (auto file = sources.fileinfo_begin(); file != sources.fileinfo_end();
       ++file)
    if (HeaderFileInfo &info = headers.getFileInfo(file->first);
        info.isPragmaOnce && info.DirInfo == SrcMgr::C_User) {
      info.isPragmaOnce = false;
      reopened.push_back(file->first);
    }
}

/// A header that will not be read again has to stay visible.
bool c::Scope::contains(SourceLocation loc) const {
  bool sharesHeaders = !hasOwnHeaders && !preprocessor.isMacroDefined(
                                             TranslationUnit::kSeparateHeaders);
  loc = sources.getExpansionLoc(loc);
  while (loc.isValid() && !sources.isInSystemHeader(loc)) {
    FileID file = sources.getFileID(loc);
    if (file == text)
      return true;
    OptionalFileEntryRef header = getHeader(sources, file);
    if (!header ||
        (sharesHeaders && headers.isFileMultipleIncludeGuarded(*header)))
      return false;
    loc = sources.getIncludeLoc(file);
  }
  return false;
}

void c::Scope::endText(FileID file) {
  text = file;
  for (auto [name, loc, previous] : llvm::reverse(changes.macros)) {
    if (!contains(loc))
      continue;
    if (previous)
      preprocessor.appendDefMacroDirective(name, previous, loc);
    else
      preprocessor.appendMacroDirective(
          name, new (preprocessor.getPreprocessorAllocator())
                    UndefMacroDirective(loc));
  }
}

void c::Scope::hide(NamedDecl *decl) {
  if (decl->getIdentifier() && sema.TUScope->isDeclScope(decl)) {
    sema.TUScope->RemoveDecl(decl);
    sema.IdResolver.RemoveDecl(decl);
  }
  // Enumerators and nested tags have file scope too.
  if (auto *tag = dyn_cast<TagDecl>(decl))
    for (Decl *member : tag->decls())
      if (auto *named = dyn_cast<NamedDecl>(member))
        hide(named);
}

static bool definesSymbol(const Decl *decl) {
  if (const auto *function = dyn_cast<FunctionDecl>(decl))
    return function->doesThisDeclarationHaveABody();
  const auto *variable = dyn_cast<VarDecl>(decl);
  return variable &&
         variable->isThisDeclarationADefinition() != VarDecl::DeclarationOnly;
}

void c::Scope::close(size_t number) {
  SmallVector<NamedDecl *> definitions;
  for (Decl *decl = start->getNextDeclInContext(); decl;
       decl = decl->getNextDeclInContext()) {
    auto *named = dyn_cast<NamedDecl>(decl);
    // What a header or the prelude declares too stays shared.
    if (!named || !llvm::all_of(decl->redecls(), [&](const Decl *other) {
          return contains(other->getLocation());
        }))
      continue;
    hide(named);
    if (definesSymbol(named))
      definitions.push_back(named);
  }
  // Include guards have ended with the other macros.
  for (FileID file : changes.files)
    if (OptionalFileEntryRef header = getHeader(sources, file);
        header && contains(sources.getLocForStartOfFile(file)))
      headers.getFileInfo(*header).isPragmaOnce = false;
  for (FileEntryRef header : std::exchange(reopened, {}))
    headers.MarkFileIncludeOnce(header);
  // Declarations inside function bodies are remembered apart.
  ASTContext &context = sema.getASTContext();
  if (StoredDeclsMap *map = context.getExternCContextDecl()->getLookupPtr())
    map->clear();

  for (NamedDecl *definition : definitions) {
    IdentifierInfo &symbol = context.Idents.get(
        (definition->getName().split('.').first + "." + Twine(number)).str());
    for (Decl *decl : definition->redecls()) {
      cast<NamedDecl>(decl)->setDeclName(&symbol);
      decl->dropAttr<BuiltinAttr>();
    }
  }
}
