//===- RestateTokens.cpp - Edit C as the parser saw it --------------------===//

#include "RestateTokens.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringSwitch.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

TokenEditor::TokenEditor(TranslationUnit &unit)
    : unit(unit), sources(unit.getPreprocessor().getSourceManager()),
      language(unit.getPreprocessor().getLangOpts()) {
  unit.getPreprocessor().setTokenWatcher([this](const Token &token) {
    // There is only one watcher, and the unit's own did this.
    this->unit.getPreprocessor().enableIncrementalProcessing(false);
    SourceLocation loc = token.getLocation();
    bool isCode = token.isAnnotation() ? token.is(tok::annot_pragma_pack)
                                       : token.isNot(tok::eof);
    if (isCode && !sources.isInSystemHeader(loc) &&
        indices.try_emplace(loc, tokens.size()).second)
      tokens.push_back(token);
  });
}

void TokenEditor::refuse(SourceLocation loc, const Twine &why) {
  mlir::emitError(unit.locate(loc)) << "cannot write this as source: " << why;
  hasFailed = true;
}

//===----------------------------------------------------------------------===//
// Places
//===----------------------------------------------------------------------===//

/// Whether the outermost macro that `loc` lies in is one of the library.
static bool isInLibraryMacro(SourceLocation loc, const SourceManager &sources) {
  if (loc.isFileID())
    return false;
  while (sources.getImmediateExpansionRange(loc).getBegin().isMacroID())
    loc = sources.getImmediateExpansionRange(loc).getBegin();
  return sources.isInSystemMacro(loc);
}

SourceLocation TokenEditor::getOriginal(SourceLocation loc) const {
  // The library's macros hand their arguments on to each other.
  for (SourceLocation outer = loc; isInLibraryMacro(outer, sources) &&
                                   sources.isMacroArgExpansion(outer);) {
    outer = sources.getImmediateSpellingLoc(outer);
    if (sources.getExpansionLoc(outer) != sources.getExpansionLoc(loc))
      loc = outer;
  }
  return loc;
}

/// Where to note text that goes before or after a token: outside its macro, if
/// that can then stay as it is. Invalid within a macro of the library.
SourceLocation TokenEditor::getEdge(SourceLocation loc, bool isEnd) const {
  for (SourceLocation each : {loc, getOriginal(loc)})
    if (each.isFileID() ||
        (isEnd ? Lexer::isAtEndOfMacroExpansion(each, sources, language, &each)
               : Lexer::isAtStartOfMacroExpansion(each, sources, language,
                                                  &each)))
      return each;
  loc = getOriginal(loc);
  return isInLibraryMacro(loc, sources) ? SourceLocation() : loc;
}

SourceRange TokenEditor::getExtent(SourceLocation loc) const {
  return sources.getExpansionRange(getOriginal(loc)).getAsRange();
}

//===----------------------------------------------------------------------===//
// Edits
//===----------------------------------------------------------------------===//

void TokenEditor::wrap(SourceRange range, const Twine &before,
                       const Twine &after) {
  SourceLocation begin = getEdge(range.getBegin(), /*isEnd=*/false);
  SourceLocation end = getEdge(range.getEnd(), /*isEnd=*/true);
  std::string prefix = before.str(), suffix = after.str();
  if ((begin.isInvalid() && !prefix.empty()) ||
      (end.isInvalid() && !suffix.empty()))
    return;
  if (!prefix.empty()) {
    prefixes[begin].insert(0, prefix);
    if (begin.isMacroID())
      runs.push_back(getRun(range.getBegin()));
  }
  if (!suffix.empty()) {
    suffixes[end] += suffix;
    if (end.isMacroID())
      runs.push_back(getRun(range.getEnd()));
  }
}

void TokenEditor::replace(SourceRange range, const Twine &text) {
  auto [first, last] = runs.emplace_back(getRun(range));
  for (size_t index = first; index <= last; ++index) {
    SourceLocation loc = tokens[index].getLocation();
    prefixes.erase(getEdge(loc, /*isEnd=*/false));
    suffixes.erase(getEdge(loc, /*isEnd=*/true));
    replacements[getOriginal(loc)] = index == first ? text.str() : "";
  }
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

/// What all compilers have for a word of the macros that Clang got.
static StringRef getPortableWord(StringRef word) {
  return llvm::StringSwitch<StringRef>(word)
      .Case("__builtin_isinf_sign", "isinf")
      .Case("_Bool", "bool")
      .Case("1.0iF", "_Complex_I")
      .Default(word);
}

std::string TokenEditor::spell(const Token &token) {
  SourceLocation loc = token.getLocation();
  if (auto found = replacements.find(getOriginal(loc));
      found != replacements.end())
    return found->second;
  if (token.isAnnotation()) {
    refuse(loc, "the code around this pragma has to be rewritten; move it out");
    return {};
  }
  std::string word = Lexer::getSpelling(token, sources, language);
  if (sources.isInSystemMacro(loc))
    return getPortableWord(word).str();
  if (token.isExpandDisabled())
    refuse(loc, "the macro '" + word +
                    "' has to be written out, but contains its own name; "
                    "give it another");
  auto found = spellings.find(sources.getSpellingLoc(loc));
  return found == spellings.end() ? word : found->second;
}

/// Whether two characters might be taken for parts of one token.
static bool mayJoin(char left, char right) {
  auto isApart = [](char c) {
    return isWhitespace(c) || StringRef("()[]{},;").contains(c);
  };
  return !isApart(left) && !isApart(right) &&
         isAsciiIdentifierContinue(left) == isAsciiIdentifierContinue(right);
}

static bool closes(StringRef text) {
  return !text.empty() && StringRef(")],;").contains(text.front());
}

std::string TokenEditor::getText(Run run) {
  std::string text;
  SourceLocation lastEnd;
  for (size_t index = run.first; index <= run.second; ++index) {
    const Token &token = tokens[index];
    SourceLocation loc = token.getLocation();
    std::string word = prefixes.lookup(getEdge(loc, /*isEnd=*/false)) +
                       spell(token) +
                       suffixes.lookup(getEdge(loc, /*isEnd=*/true));
    if (word.empty())
      continue;
    loc = sources.getSpellingLoc(loc);
    if (!text.empty() && !closes(word) &&
        !StringRef("([").contains(text.back()) &&
        (loc != lastEnd || mayJoin(text.back(), word.front())))
      text += ' ';
    text += word;
    lastEnd = loc.getLocWithOffset(static_cast<int>(token.getLength()));
  }
  return text;
}

std::string TokenEditor::getText(SourceRange range) {
  return getText(getRun(range));
}

/// Turns the `runs` into patches, each of which covers whole uses of macros.
void TokenEditor::patchRuns() {
  auto extent = [&](size_t index) {
    return getExtent(tokens[index].getLocation());
  };
  if (!expansions.empty()) {
    llvm::DenseMap<SourceLocation, size_t> tokenOfUse;
    for (size_t index = 0; index != tokens.size(); ++index)
      tokenOfUse.try_emplace(extent(index).getBegin(), index);
    for (SourceLocation loc : expansions) {
      auto found = tokenOfUse.find(getExtent(loc).getBegin());
      if (found == tokenOfUse.end())
        overwrite(getExtent(loc), "");
      else
        runs.emplace_back(found->second, found->second);
    }
  }

  llvm::sort(runs);
  for (size_t next = 0; next != runs.size();) {
    auto [first, last] = runs[next];
    while (first != 0 && extent(first - 1) == extent(first))
      --first;
    for (; next != runs.size() && runs[next].first <= last; ++next) {
      last = std::max(last, runs[next].second);
      while (last + 1 != tokens.size() && extent(last + 1) == extent(last))
        ++last;
    }
    SourceLocation begin = extent(first).getBegin();
    for (size_t index = first; index <= last; ++index)
      if (!sources.isWrittenInSameFile(begin, extent(index).getBegin())) {
        refuse(begin, "this code has to be rewritten, but goes on in another "
                      "file; put it in one");
        break;
      }
    overwrite({begin, extent(last).getEnd()}, getText(Run(first, last)));
  }
}

mlir::LogicalResult TokenEditor::apply(Rewriter &rewriter) {
  patchRuns();
  if (hasFailed)
    return mlir::failure();
  auto getLength = [&](SourceLocation word) {
    return Lexer::MeasureTokenLength(word, sources, language);
  };
  for (const auto *edits : {&spellings, &prefixes, &suffixes})
    for (SourceLocation word : edits->keys())
      if (word.isFileID()) {
        std::string original(sources.getCharacterData(word), getLength(word));
        overwrite(word, prefixes.lookup(word) +
                            spellings.lookup_or(word, original) +
                            suffixes.lookup(word));
      }

  // Of patches within each other, the outermost has all the edits.
  SourceLocation done;
  for (auto &[words, text] : patches) {
    if (words.getBegin() < done)
      continue;
    done = words.getEnd().getLocWithOffset(
        static_cast<int>(getLength(words.getEnd())));
    auto [file, begin] = sources.getDecomposedLoc(words.getBegin());
    unsigned end = sources.getFileOffset(done);
    StringRef before = sources.getBufferData(file).take_front(begin);
    StringRef after = sources.getBufferData(file).drop_front(end);
    if (closes(text))
      begin = before.rtrim(' ').size();
    if (!text.empty() && !before.empty() &&
        mayJoin(before.back(), text.front()))
      text.insert(0, " ");
    if (!text.empty() && !after.empty() && mayJoin(text.back(), after.front()))
      text += ' ';
    rewriter.ReplaceText(sources.getComposedLoc(file, begin), end - begin,
                         text);
  }
  return mlir::success();
}
