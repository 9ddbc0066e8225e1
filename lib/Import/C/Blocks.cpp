//===- Blocks.cpp - The sizes and the prelude of a block ------------------===//

#include "Blocks.h"
#include "Headers.h"
#include "forsyde/Import/C/Words.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Decl.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using llvm::formatv;

/// Whether the model's file or a header of the user's holds that place.
static bool isInModel(SourceLocation loc, const SourceManager &sources) {
  loc = sources.getExpansionLoc(loc);
  return loc.isValid() && !sources.isInPredefinedFile(loc) &&
         !sources.isInSystemHeader(loc);
}

void ModelNames::add(ArrayRef<Decl *> decls) {
  for (Decl *decl : decls) {
    auto *named = dyn_cast<NamedDecl>(decl);
    if (!named || isa<FieldDecl, IndirectFieldDecl>(decl) ||
        !isInModel(decl->getLocation(),
                   decl->getASTContext().getSourceManager()))
      continue;
    if (named->getIdentifier())
      names.insert(named->getNameAsString());
    // Enumerators and nested tags have file scope too.
    if (auto *tag = dyn_cast<TagDecl>(decl))
      add(llvm::to_vector(tag->decls()));
  }
}

/// The folder of the file that holds `text`, as seen from the model's.
static StringRef getFolder(const SourceText &text, StringRef model) {
  StringRef folder = llvm::sys::path::parent_path(
      cast<mlir::FileLineColLoc>(text.getLoc()).getFilename());
  StringRef root = llvm::sys::path::parent_path(model);
  if (folder == root)
    return "";
  if (!root.empty())
    folder.consume_front((root.rtrim('/') + "/").str());
  return folder;
}

std::string ModelNames::getHead(const Block &block, const SourceText &text,
                                const FrontendOptions &options,
                                TranslationUnit &unit) const {
  std::string code = text.str().str();
  if (block.prelude)
    code += "\n" + block.prelude->str().str();
  std::string types;
  for (const auto &[name, type] : block.types)
    types += formatv("typedef {0} {1};\n", type, name);
  code += "\n" + types;
  std::set<StringRef> words;
  llvm::copy(getWords(code), std::inserter(words, words.end()));
  Preprocessor &preprocessor = unit.getPreprocessor();
  std::string headers;
  if (mayIncludeUserHeader(code, options.includeDirs)) {
    // The value of an option lies in the file of the node that gives it.
    llvm::json::Value folder = llvm::json::fixUTF8(
        getFolder(block.prelude ? *block.prelude : text, options.file));
    headers = formatv("{0}{1}{2}", TranslationUnit::kOwnHeaders, folder,
                      block.hidesModel ? StringRef(TranslationUnit::kHidesModel)
                                       : "\n");
    // Its headers may use any name.
    words.insert(names.begin(), names.end());
    for (const auto &[name, value] : block.sizes)
      words.insert(name);
    for (const auto &[name, state] : preprocessor.macros())
      words.insert(name->getName());
  }
  std::string macros, constants;
  for (StringRef word : words) {
    const auto *size = block.sizes.find(word);
    bool isSize = size != block.sizes.end();
    if (isSize)
      constants += formatv("enum {{ {0} = {1} };\n", word, size->second);
    bool isOwn = isSize || block.types.contains(word);
    if (!isOwn && !block.hidesModel)
      continue;
    const MacroInfo *macro =
        preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(word));
    if (macro && word != TranslationUnit::kSeparateHeaders &&
        (isOwn ||
         isInModel(macro->getDefinitionLoc(), preprocessor.getSourceManager())))
      macros += formatv("#undef {0}\n", word);
    if (names.count(word.str()))
      macros += formatv("#define {0} {0}{1}\n", word, kOwnSuffix);
  }
  return headers + macros + constants + types;
}
