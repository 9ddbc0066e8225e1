//===- UserHeaders.cpp - The headers of a model ---------------------------===//

#include "UserHeaders.h"
#include "../C/TranslationUnit.h"
#include "forsyde/Import/C/Words.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace clang;
using namespace forsyde::systemc;

//===----------------------------------------------------------------------===//
// Choosing
//===----------------------------------------------------------------------===//

namespace {
struct Header {
  llvm::StringSet<> words;
  std::vector<std::string> includes;
};
} // namespace

static void readHeader(StringRef text, Header &header) {
  header.words.insert_range(forsyde::getWords(text));
  for (StringRef line : llvm::split(text, '\n')) {
    line = line.ltrim();
    if (line.consume_front("#") &&
        (line = line.ltrim()).consume_front("include"))
      header.includes.emplace_back(
          llvm::sys::path::filename(line.ltrim(" \t\"<").take_until(
              [](char c) { return c == '"' || c == '>'; })));
  }
}

/// As for an `#include`, the first folder that has a name wins.
static std::map<std::string, Header>
readHeaders(ArrayRef<std::string> folders) {
  std::map<std::string, Header> headers;
  for (const std::string &folder : folders) {
    std::error_code error;
    for (llvm::sys::fs::directory_iterator file(folder, error), end;
         file != end && !error; file.increment(error)) {
      std::string name = llvm::sys::path::filename(file->path()).str();
      if (!llvm::is_contained({".h", ".hh", ".hpp", ".hxx"},
                              llvm::sys::path::extension(name).lower()) ||
          name.front() == '.' || name == "forsyde.hpp" ||
          name.find_first_of("\"\n") != std::string::npos ||
          headers.count(name))
        continue;
      if (auto text = llvm::MemoryBuffer::getFile(file->path()))
        readHeader((*text)->getBuffer(), headers[name]);
    }
  }
  return headers;
}

std::vector<std::string>
forsyde::systemc::chooseHeaders(ArrayRef<std::string> folders,
                                const llvm::StringSet<> &functions,
                                const llvm::StringSet<> &others) {
  std::map<std::string, Header> headers = readHeaders(folders);
  std::set<StringRef> wanted;
  auto want = [&](StringRef word) {
    bool isFound = false;
    for (const auto &[name, header] : headers)
      if (header.words.contains(word)) {
        wanted.insert(name);
        isFound = true;
      }
    return isFound;
  };
  for (StringRef word : others.keys())
    if (!llvm::isDigit(word.front()))
      want(word);
  for (StringRef function : functions.keys())
    if (!want(function))
      want("void");

  std::map<StringRef, llvm::SetVector<StringRef>> reaches;
  for (const auto &entry : headers) {
    llvm::SetVector<StringRef> &reached = reaches[entry.first];
    reached.insert(entry.first);
    for (size_t next = 0; next != reached.size(); ++next)
      for (const std::string &name : headers[reached[next].str()].includes)
        if (headers.count(name))
          reached.insert(name);
  }
  // Of two test benches for one network, this takes only one.
  std::vector<std::string> chosen;
  while (!wanted.empty()) {
    auto getGain = [&](const auto &entry) {
      return std::pair(
          llvm::count_if(entry.second,
                         [&](StringRef name) { return wanted.count(name); }),
          entry.second.size());
    };
    auto best = llvm::max_element(reaches, [&](const auto &a, const auto &b) {
      return getGain(a) < getGain(b);
    });
    chosen.emplace_back(best->first);
    for (StringRef name : best->second)
      wanted.erase(name);
  }
  return chosen;
}

//===----------------------------------------------------------------------===//
// Watching
//===----------------------------------------------------------------------===//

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
  bodies.push_back(
      {function, readWords(start, decl->getASTContext(), isLast), isSkipped});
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
