//===- Repairs.cpp - Reading files that Clang refuses ---------------------===//

#include "Repairs.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

/// Each loss may cause others in the next round, among the code that uses it.
static constexpr unsigned kMaxRounds = 32;

namespace {
/// A declaration. Clang's own ranges cannot be trusted after an error.
struct Extent {
  enum Kind : uint8_t { Other, Function, Class, Module, Namespace };

  Words words;
  Kind kind = Other;
  /// What precedes the braces of any but Other, and what they hold.
  Words head = {}, inner = {};
};

/// What to leave out.
struct Cut {
  Loss::Kind kind;
  Words words, head;
};
} // namespace

/// What the braces after `head` are.
static Extent::Kind classify(Words head) {
  if (head.hasAny("namespace") || head.get(head.size() - 2).text == "extern")
    return Extent::Namespace;
  if (head.hasAny("SC_MODULE FORSYDE_COMPOSITE"))
    return Extent::Module;
  bool hasParameters = false;
  for (size_t at = 0; at < head.size(); at = head.findClosing(at) + 1) {
    if (head[at].is(tok::equal) && !head.hasAny("operator template"))
      return Extent::Other;
    hasParameters |= head[at].is(tok::l_paren);
  }
  Word last = head.get(head.size() - 1);
  if (hasParameters &&
      (last.is(tok::r_paren, tok::r_brace) || head.hasAny("->") ||
       isAmong(last.text, "const final noexcept override")))
    return Extent::Function;
  if (hasParameters || !head.hasAny("class struct union"))
    return Extent::Other;
  return head.hasAny("composite sc_module") ? Extent::Module : Extent::Class;
}

/// The declaration with which `words` start.
static Extent readExtent(Words words) {
  if (words.get(1).is(tok::colon))
    return {words.take_front(2)};
  // A macro such as DEFINE_TYPE needs no semicolon.
  if (size_t end = words.findClosing(1) + 1;
      words.startsWithMacro() && words.get(end).isName())
    return {words.take_front(end)};
  Extent extent;
  size_t at = 0;
  for (; at < words.size() && !words[at].is(tok::semi, tok::r_brace);
       at = words.findClosing(at) + 1) {
    if (!words[at].is(tok::l_brace) || extent.kind != Extent::Other)
      continue;
    extent.head = words.take_front(at);
    extent.kind = classify(extent.head);
    extent.inner = words.between(at + 1, words.findClosing(at));
    if (extent.kind == Extent::Function || extent.kind == Extent::Namespace) {
      at = words.findClosing(at);
      break;
    }
  }
  extent.words = words.between(0, at + 1);
  return extent;
}

/// The least that can go with `word`. A class that `isData` keeps its layout.
static std::optional<Cut> findCut(Words words, const Word &word, bool isData) {
  Extent extent = readExtent(words);
  while (!extent.words.encloses(word))
    extent = readExtent(words = words.drop_front(extent.words.size()));
  if (extent.kind != Extent::Other && extent.inner.encloses(word)) {
    if (extent.kind == Extent::Function && !extent.inner.hasAny("forsyde_lost"))
      return Cut{Loss::Body, extent.inner, extent.head};
    if (extent.kind != Extent::Function)
      if (auto cut = findCut(extent.inner, word, extent.kind == Extent::Class))
        return cut;
  }
  if (isData)
    return std::nullopt;
  return Cut{Loss::Declaration, extent.words,
             extent.kind == Extent::Other ? extent.words : extent.head};
}

static std::vector<std::string> getNames(const Cut &cut) {
  std::vector<std::string> names;
  if (cut.kind != Loss::Declaration)
    return names;
  for (auto [at, word] : llvm::enumerate(cut.head)) {
    Word next = cut.head.get(at + 1);
    if (word.isName() &&
        (next.is(tok::eof, tok::l_paren, tok::l_square, tok::l_brace,
                 tok::equal, tok::comma, tok::semi, tok::colon) ||
         (next.is(tok::r_paren) && cut.head.get(at - 1).is(tok::l_paren))))
      names.push_back(word.text.str());
  }
  // After `typedef struct { ... }`.
  if (Word last = cut.words.get(cut.words.size() - 2); last.isName())
    names.push_back(last.text.str());
  return names;
}

/// Lines keep their numbers.
static Patch erase(const Word &word) {
  std::string spaces = word.text.str();
  for (char &c : spaces)
    c = c == '\n' ? c : ' ';
  return {word.loc, unsigned(spaces.size()), spaces};
}

/// The directive around `loc`, if there is one.
static Words findDirective(Words words, SourceLocation loc) {
  size_t at = llvm::partition_point(
                  words, [&](const Word &it) { return it.loc <= loc; }) -
              words.begin();
  if (!words.get(at - 1).isInDirective)
    return {};
  size_t first = at - 1, end = at;
  while (first > 0 && !words[first].is(tok::hash))
    --first;
  while (words.get(end).isInDirective && !words[end].is(tok::hash))
    ++end;
  return words.between(first, end);
}

/// Whether `directive` includes what only a test bench can use. Another header
/// that is missing may have macros which change the model.
static bool includesLibrary(Words directive) {
  if (directive.get(1).text != "include")
    return false;
  StringRef name = directive.get(2).is(tok::less) ? directive.get(3).text
                                                  : directive.get(2).text;
  return isAmong(name.ltrim('"').take_while(llvm::isAlpha),
                 "boost forsyde mpi sysc systemc tlm") &&
         (directive.get(2).is(tok::less) || name.contains('/'));
}

/// The name of the function that `cut` declares, if it does.
static std::string getFunction(const Cut &cut) {
  Words lead = cut.head.take_until(
      [](const Word &it) { return it.is(tok::l_paren, tok::equal); });
  return cut.kind == Loss::Declaration && lead.size() > 1 &&
                 cut.head.get(lead.size()).is(tok::l_paren)
             ? lead.back().text.str()
             : "";
}

void Repairs::apply(SourceManager &sources) const {
  for (const auto &[path, text] : texts)
    if (auto file = sources.getFileManager().getOptionalFileRef(path))
      sources.overrideFileContents(
          *file, llvm::MemoryBuffer::getMemBufferCopy(text, path));
}

mlir::LogicalResult
Repairs::mend(MutableArrayRef<Fault> faults, const UserHeaders &headers,
              const SourceManager &sources,
              llvm::function_ref<mlir::Location(SourceLocation)> locate) {
  auto isUsers = [&](SourceLocation loc) {
    return headers.isUserFile(sources.getFilename(loc));
  };
  auto isPatched = [&](const Fault &fault) {
    return !fault.patches.empty() &&
           llvm::all_of(fault.patches,
                        [&](const Patch &it) { return isUsers(it.loc); });
  };
  // Other errors may only follow from those that can be patched.
  bool canPatch = llvm::any_of(faults, isPatched);
  if (++numRounds > kMaxRounds)
    return mlir::failure();

  // By path and offset. A header may have been read more than once.
  std::map<StringRef, std::map<std::pair<unsigned, unsigned>, std::string>>
      changes;
  auto add = [&](const Patch &patch) {
    changes[sources.getFilename(patch.loc)].try_emplace(
        {sources.getFileOffset(patch.loc), patch.length}, patch.text);
  };
  struct Text {
    std::vector<Word> all, compiled;
  };
  std::map<FileID, Text> files;
  llvm::DenseMap<const char *, Loss *> lossAt;
  for (Fault &fault : faults) {
    if (isPatched(fault))
      llvm::for_each(fault.patches, add);
    if (canPatch || fault.isFatal || !isUsers(fault.culprit))
      continue;
    FileID id = sources.getFileID(fault.culprit);
    Text &file = files[id];
    if (file.all.empty()) {
      file.compiled = file.all =
          readWords(sources.getLocForStartOfFile(id), sources);
      headers.keepCompiled(file.compiled);
    }
    std::optional<Cut> cut;
    // An error such as a missing semicolon lies just after a word.
    auto after = llvm::partition_point(
        file.compiled, [&](const Word &it) { return it.loc <= fault.culprit; });
    if (Words directive = findDirective(file.all, fault.culprit);
        includesLibrary(directive))
      cut = {Loss::Include, directive, {}};
    else if (directive.empty() && after != file.compiled.begin())
      cut = findCut(file.compiled, after[-1], /*isData=*/false);
    if (!cut)
      continue;

    Loss *&loss = lossAt[cut->words.front().text.data()];
    if (!loss) {
      if (cut->kind == Loss::Body)
        add({cut->words.front().loc, 0,
             llvm::formatv("forsyde_lost({0}, {1});", number, losses.size())});
      for (const Word &word : cut->words)
        add(erase(word));
      loss = &losses.emplace_back(Loss{cut->kind,
                                       locate(cut->words.front().loc),
                                       cut->words.str(),
                                       getNames(*cut),
                                       getFunction(*cut),
                                       {}});
    }
    loss->errors.push_back(std::exchange(
        fault.report, {loss->loc, mlir::DiagnosticSeverity::Note}));
  }

  for (const auto &[path, list] : changes) {
    FileEntryRef file = *sources.getFileManager().getOptionalFileRef(path);
    StringRef old = sources.getBufferData(sources.translateFile(file));
    std::string text;
    size_t done = 0;
    for (const auto &[place, replacement] : list) {
      text += old.slice(done, place.first);
      text += replacement;
      done = std::max<size_t>(done, place.first + place.second);
    }
    texts[path] = text + old.substr(done).str();
    narrowsPointers |= StringRef(text).contains("forsyde_support::narrow(");
  }
  return mlir::success(!changes.empty());
}
