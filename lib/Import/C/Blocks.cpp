//===- Blocks.cpp - The sizes and the prelude of a block ------------------===//

#include "Blocks.h"
#include "forsyde/Import/C/Words.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Decl.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using llvm::formatv;

/// Whether the model's file holds that place, and no header or option.
static bool isInModel(SourceLocation loc, const SourceManager &sources) {
  loc = sources.getExpansionLoc(loc);
  return loc.isValid() && !sources.isInPredefinedFile(loc) &&
         !sources.getFileEntryRefForID(sources.getFileID(loc));
}

void ModelNames::add(ArrayRef<Decl *> decls) {
  for (Decl *decl : decls) {
    auto *named = dyn_cast<NamedDecl>(decl);
    if (!named || isa<FieldDecl, IndirectFieldDecl>(decl) ||
        !isInModel(decl->getLocation(),
                   decl->getASTContext().getSourceManager()))
      continue;
    if (named->getIdentifier())
      names.insert(named->getName());
    // Enumerators and nested tags have file scope too.
    if (auto *tag = dyn_cast<TagDecl>(decl))
      add(llvm::to_vector(tag->decls()));
  }
}

std::string ModelNames::getHead(const Block &block, StringRef text,
                                TranslationUnit &unit) const {
  llvm::SetVector<StringRef> words(llvm::from_range, getWords(text));
  if (block.prelude)
    words.insert_range(getWords(block.prelude->str()));
  Preprocessor &preprocessor = unit.getPreprocessor();
  // Its headers may use any of its sizes.
  if (words.contains("include"))
    words.insert_range(llvm::make_first_range(block.sizes));
  std::string macros, constants;
  for (StringRef word : words) {
    const auto *size = block.sizes.find(word);
    bool isSize = size != block.sizes.end();
    if (isSize)
      constants += formatv("enum {{ {0} = {1} };\n", word, size->second);
    if (!isSize && !block.hidesModel)
      continue;
    const MacroInfo *macro =
        preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(word));
    if (macro &&
        isInModel(macro->getDefinitionLoc(), preprocessor.getSourceManager()))
      macros += formatv("#undef {0}\n", word);
    if (names.contains(word))
      macros += formatv("#define {0} {0}{1}\n", word, kOwnSuffix);
  }
  return macros + constants;
}
