//===- UserHeaders.cpp - The headers of a model ---------------------------===//

#include "UserHeaders.h"
#include "../C/TranslationUnit.h"
#include "Constructors.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;
using namespace forsyde::systemc;

struct UserHeaders::Callbacks : PPCallbacks {
  explicit Callbacks(UserHeaders &headers)
      : headers(headers), sources(headers.preprocessor->getSourceManager()) {}

  bool isInUserFile(SourceLocation loc) const {
    return loc.isValid() && headers.isUserFile(sources.getFilename(loc));
  }

  void InclusionDirective(SourceLocation hash, const Token &, StringRef, bool,
                          CharSourceRange name, OptionalFileEntryRef file,
                          StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind kind) override {
    last = nullptr;
    isUsers = file && kind == SrcMgr::C_User && !sources.isInSystemHeader(hash);
    bool isOurs =
        file && file->getName().starts_with(forsyde::c::CXXOptions::kFolder);
    if ((isUsers || isOurs) && isInUserFile(hash)) {
      auto [outer, offset] = sources.getDecomposedLoc(hash);
      last = &headers.edits[outer][offset];
      last->end = sources.getBufferData(outer).find_first_of(
          "\n",
          sources.getFileOffset(sources.getExpansionLoc(name.getBegin())));
      if (isOurs && file->getName().ends_with("/systemc.h"))
        last->text = kSystemCHeader.str();
      // A comment that follows may go on in the next line.
      if (name.getEnd().isFileID())
        last->end = sources.getFileOffset(name.getEnd());
    }
    isUsers &= !isOurs;
  }

  void LexedFileChanged(FileID file, LexedFileChangeReason reason,
                        SrcMgr::CharacteristicKind, FileID,
                        SourceLocation) override {
    OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
    if (reason != LexedFileChangeReason::EnterFile || !entry || !isUsers)
      return;
    headers.files.insert(entry->getName());
    if (last)
      last->inner = file;
    else
      headers.outermost.push_back(file);
  }

  void PragmaDirective(SourceLocation hash, PragmaIntroducerKind) override {
    if (!hash.isFileID() || !isInUserFile(hash))
      return;
    auto [file, offset] = sources.getDecomposedLoc(hash);
    StringRef text = sources.getBufferData(file);
    StringRef rest = text.drop_front(offset + 1).ltrim(" \t");
    if (rest.consume_front("pragma") &&
        (rest = rest.ltrim(" \t")).consume_front("once"))
      headers.edits[file][offset].end = rest.data() - text.data();
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation) override {
    if (isInUserFile(range.getBegin()))
      headers.leftOut.push_back(range);
  }

  void MacroDefined(const Token &name, const MacroDirective *) override {
    if (isInUserFile(name.getLocation()))
      headers.macros.emplace(name.getIdentifierInfo()->getName());
  }

  UserHeaders &headers;
  SourceManager &sources;
  /// Of the last `#include`.
  Edit *last = nullptr;
  bool isUsers = false;
};

void UserHeaders::watch(Preprocessor &watched) {
  preprocessor = &watched;
  watched.addPPCallbacks(std::make_unique<Callbacks>(*this));
}

void UserHeaders::keepCompiled(std::vector<Word> &words) const {
  if (words.empty())
    return;
  SourceLocation first = words.front().loc, last = words.back().loc;
  auto near = llvm::filter_to_vector(leftOut, [&](SourceRange range) {
    return range.getBegin() <= last && first <= range.getEnd();
  });
  llvm::erase_if(words, [&](const Word &word) {
    return word.isInDirective || llvm::any_of(near, [&](SourceRange range) {
             return range.getBegin() <= word.loc && word.loc < range.getEnd();
           });
  });
}

std::vector<Body> UserHeaders::takeBodies() {
  for (Body &body : bodies)
    keepCompiled(body.words);
  return std::move(bodies);
}

/// Whether `words` call one of the library's helpers, such as `SY::make_comb`.
static bool makesProcesses(Words words) {
  return llvm::any_of(llvm::seq(words.size()), [&](size_t at) {
    return words[at].text.starts_with("make_") && findKind(words[at].text) &&
           isAmong(words.get(at - 2).text, "SDF SY");
  });
}

bool UserHeaders::skipsBody(Decl *decl, SourceLocation start) {
  SourceManager &sources = preprocessor->getSourceManager();
  const FunctionDecl *function = decl->getAsFunction();
  if (!function || sources.isInSystemHeader(start))
    return false;
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  bool isSkipped = method ? !method->isStatic() && isModule(method->getParent())
                          : function->getDeclName().getAsString() == "sc_main";
  if (!start.isFileID())
    return isSkipped;

  // Braces after a name belong to the initialiser of a member.
  bool isAfterName = false, isBody = false;
  int depth = 0;
  auto isLast = [&](const Word &word) {
    if (word.is(tok::l_brace, tok::l_paren) && depth++ == 0)
      isBody = word.is(tok::l_brace) && !isAfterName;
    isAfterName = word.is(tok::raw_identifier, tok::greater);
    return word.is(tok::r_brace, tok::r_paren) && --depth == 0 && isBody;
  };
  std::vector<Word> words = readWords(start, sources, isLast);
  isSkipped |= makesProcesses(words);
  bodies.push_back({function, std::move(words), isSkipped});
  if (!isSkipped || bodies.back().words.empty())
    return isSkipped;
  auto [file, offset] = sources.getDecomposedLoc(start);
  unsigned end = sources.getFileOffset(bodies.back().words.back().loc) + 1;
  if (decl->getLexicalDeclContext()->isRecord())
    edits[file][offset] = {end, ";"};
  else
    edits[file][sources.getFileOffset(
        sources.getExpansionLoc(function->getOuterLocStart()))] = {end, ""};
  return true;
}

void UserHeaders::replace(SourceLocation loc, unsigned length,
                          std::string text) {
  auto [file, offset] = preprocessor->getSourceManager().getDecomposedLoc(loc);
  edits[file][offset] = {offset + length, std::move(text)};
}

void UserHeaders::flatten(FileID file, std::string &text) const {
  StringRef whole = preprocessor->getSourceManager().getBufferData(file);
  // A byte order mark is only allowed where a file starts.
  size_t done = whole.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (const auto &[offset, edit] : edits.lookup(file)) {
    if (offset < done)
      continue;
    text += whole.slice(done, offset);
    text += edit.text;
    if (edit.inner.isValid())
      flatten(edit.inner, text);
    done = edit.end;
  }
  text += whole.substr(done);
  text += '\n';
}

std::string UserHeaders::flatten() const {
  std::string text;
  for (FileID file : outermost)
    flatten(file, text);
  return text;
}
