//===- Bodies.cpp - What code that is not compiled may do -----------------===//

#include "Bodies.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

static bool isAmong(StringRef word, StringRef list) {
  return llvm::is_contained(llvm::split(list, ' '), word);
}

static std::vector<Word> lex(Lexer &lexer,
                             llvm::function_ref<bool(const Word &)> isLast) {
  std::vector<Word> words;
  for (Token token; words.empty() || !isLast(words.back());) {
    lexer.LexFromRawLexer(token);
    if (token.is(tok::eof))
      break;
    words.push_back(
        {token.getKind(),
         {lexer.getBufferLocation() - token.getLength(), token.getLength()},
         token.getLocation()});
  }
  return words;
}

std::vector<Word>
systemc::readWords(SourceLocation start, const ASTContext &ast,
                   llvm::function_ref<bool(const Word &)> isLast) {
  const SourceManager &sources = ast.getSourceManager();
  auto [file, offset] = sources.getDecomposedExpansionLoc(start);
  StringRef text = sources.getBufferData(file);
  Lexer lexer(sources.getLocForStartOfFile(file), ast.getLangOpts(),
              text.begin(), text.begin() + offset, text.end());
  return lex(lexer, isLast);
}

bool systemc::isModule(const CXXRecordDecl *record) {
  if (!record || !record->hasDefinition())
    return false;
  return record->getDeclName().getAsString() == "sc_module" ||
         llvm::any_of(record->bases(), [](const CXXBaseSpecifier &base) {
           return isModule(base.getType()->getAsCXXRecordDecl());
         });
}

bool systemc::isBlank(const VarDecl &variable) {
  const auto *made = dyn_cast_if_present<CXXConstructExpr>(variable.getInit());
  if (!made)
    return !variable.getInit();
  const CXXConstructorDecl *constructor = made->getConstructor();
  return made->getParenOrBraceRange().isInvalid() && made->getNumArgs() == 0 &&
         (constructor->isTrivial() ||
          constructor->getParent()->isInStdNamespace());
}

namespace {
/// The mentions of one variable in some words.
class Mentions {
public:
  Mentions(const VarDecl &variable, ArrayRef<Word> words, ArrayRef<Body> bodies)
      : variable(variable), words(words), bodies(bodies) {}

  /// An empty word lies beyond each end.
  Word get(size_t at) const { return at < words.size() ? words[at] : Word(); }
  bool isMember(size_t at) const {
    return get(at - 1).is(tok::period, tok::arrow);
  }
  bool isDeclared(size_t at) const;
  bool isWritten(size_t at) const;
  /// The position of the bracket that closes the one at `at`.
  size_t findClosing(size_t at) const;

private:
  /// The part of its statement that precedes `at`.
  ArrayRef<Word> getLead(size_t at) const;
  bool assignsInitialValue(size_t at) const;
  /// Whether the call around `at` may change that argument.
  bool isChangedByCall(size_t at, bool isAggregate) const;

  const VarDecl &variable;
  ArrayRef<Word> words;
  ArrayRef<Body> bodies;
};
} // namespace

static int getNesting(const Word &word) {
  return word.is(tok::l_paren, tok::l_square, tok::l_brace) -
         word.is(tok::r_paren, tok::r_square, tok::r_brace);
}

static bool has(ArrayRef<Word> words, StringRef text) {
  return llvm::any_of(words, [&](const Word &it) { return it.text == text; });
}

static bool isNamed(const Body &body, StringRef name) {
  const NamedDecl *decl = body.function;
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(decl))
    decl = constructor->getParent();
  return decl->getIdentifier() && decl->getName() == name;
}

size_t Mentions::findClosing(size_t at) const {
  for (int depth = 0; at < words.size(); ++at)
    if ((depth += getNesting(words[at])) == 0)
      break;
  return at;
}

ArrayRef<Word> Mentions::getLead(size_t at) const {
  size_t start = at;
  while (start > 0 && !words[start - 1].is(tok::semi, tok::l_brace,
                                           tok::r_brace, tok::l_paren))
    --start;
  return words.slice(start, at - start);
}

bool Mentions::isDeclared(size_t at) const {
  Word before = get(at - 1), after = get(at + 1);
  if (before.is(tok::amp, tok::star))
    return get(at - 2).text == "auto" ||
           (get(at - 2).is(tok::raw_identifier, tok::greater) &&
            get(at - 2).text != "else" && after.is(tok::equal));
  if (before.is(tok::greater, tok::greatergreater))
    return has(getLead(at), "<") && !after.is(tok::r_paren);
  return before.is(tok::raw_identifier) &&
         !isAmong(before.text, "and case delete do else not or return throw");
}

/// As in `count = 0;`, with which a module starts a simulation afresh.
bool Mentions::assignsInitialValue(size_t at) const {
  auto join = [](ArrayRef<Word> list) {
    std::string text;
    for (const Word &word :
         list.take_until([](const Word &it) { return it.is(tok::semi); }))
      text += word.text;
    return text;
  };
  std::string value = join(words.drop_front(at + 2));
  if (isBlank(variable))
    return isAmong(value, "0 0.0 0.0f false nullptr NULL {}");
  // What is not a constant may have changed since.
  const Expr *initial = variable.getInit();
  const ASTContext &ast = variable.getASTContext();
  SourceLocation end =
      ast.getSourceManager().getExpansionRange(initial->getEndLoc()).getEnd();
  return initial->isEvaluatable(ast) &&
         value ==
             join(readWords(initial->getBeginLoc(), ast,
                            [&](const Word &it) { return it.loc == end; }));
}

bool Mentions::isChangedByCall(size_t at, bool isAggregate) const {
  for (int depth = 0; depth <= 0 && at > 0;)
    depth += getNesting(words[--at]);
  Word callee = get(at - 1);
  // After template arguments, it is a cast or the constructor of a process.
  if (!get(at).is(tok::l_paren) || !callee.is(tok::raw_identifier))
    return false;
  for (const Body &body : bodies)
    if (isNamed(body, callee.text))
      return llvm::any_of(body.function->parameters(), [](ParmVarDecl *it) {
        QualType target = it->getType()->getPointeeType();
        return !target.isNull() && !target.isConstQualified();
      });
  return isAggregate
             ? !isAmong(callee.text, "fprintf if printf puts size sizeof")
             : isAmong(callee.text, "exchange fread getline memcpy memset "
                                    "snprintf sprintf strcpy swap tie");
}

bool Mentions::isWritten(size_t at) const {
  size_t end = at + 1;
  for (;;) {
    bool selects = get(end).is(tok::period, tok::arrow);
    if (get(end).is(tok::l_square))
      end = findClosing(end) + 1;
    else if (!selects)
      break;
    else if (!get(end + 2).is(tok::l_paren))
      end += 2;
    else if (isAmong(get(end + 1).text, "at back front"))
      end = findClosing(end + 2) + 1;
    else
      return !isAmong(get(end + 1).text,
                      "c_str cbegin cend count empty is_open length size");
  }
  size_t start = at;
  while (get(start - 1).is(tok::coloncolon))
    start -= get(start - 2).is(tok::raw_identifier) ? 2 : 1;
  Word before = get(start - 1), after = get(end);
  bool isWhole = end == at + 1;
  if (isWhole && after.is(tok::equal))
    return !assignsInitialValue(at);
  if (isAmong(after.text, "= += -= *= /= %= &= |= ^= <<= >>= ++ --") ||
      isAmong(before.text, "++ -- >>") ||
      (before.is(tok::amp) &&
       get(start - 2).is(tok::l_paren, tok::comma, tok::equal, tok::greater,
                         tok::r_paren, tok::l_brace)))
    return true;

  QualType type = variable.getType();
  bool isAggregate = isWhole && (type->isArrayType() || type->isRecordType());
  if (before.is(tok::l_paren, tok::comma) && after.is(tok::r_paren, tok::comma))
    return isChangedByCall(start, isAggregate);
  // A reference or a pointer may be made, through which to change it.
  ArrayRef<Word> lead = getLead(start);
  if (before.is(tok::equal, tok::colon) && !after.is(tok::l_paren))
    return !has(lead, "const") &&
           (has(lead, "&") ||
            (isWhole && before.is(tok::equal) && type->isArrayType()));
  return isAggregate && !before.is(tok::lessless);
}

/// Whether a parameter or a field has that name inside `function`.
static bool isHidden(StringRef name, const FunctionDecl *function) {
  auto isSame = [&](const NamedDecl *it) { return it->getName() == name; };
  auto lacksField = [&](const CXXRecordDecl *record) {
    return llvm::none_of(record->fields(), isSame);
  };
  bool isField = false;
  if (const auto *method = dyn_cast<CXXMethodDecl>(function)) {
    isField = !lacksField(method->getParent());
    method->getParent()->forallBases([&](const CXXRecordDecl *base) {
      return !(isField |= !lacksField(base));
    });
  }
  return isField || llvm::any_of(function->parameters(), isSame);
}

/// The words of `body` that run before the simulation ends.
static ArrayRef<Word> getEarlyWords(const Body &body) {
  if (body.isSkipped && (isa<CXXDestructorDecl>(body.function) ||
                         isNamed(body, "end_of_simulation")))
    return {};
  ArrayRef<Word> words = body.words;
  while (!words.empty() && words.back().text != "sc_start")
    words = words.drop_back();
  return words.empty() ? ArrayRef(body.words) : words;
}

SourceLocation systemc::findWrite(const VarDecl &variable, const Body &body,
                                  ArrayRef<Body> bodies) {
  llvm::SetVector<const Body *> reached;
  reached.insert(&body);
  for (size_t next = 0; next != reached.size(); ++next) {
    ArrayRef<Word> words = getEarlyWords(*reached[next]);
    Mentions mentions(variable, words, bodies);
    // The depth of the block in which the name means something else.
    std::optional<int> hiddenIn;
    if (isHidden(variable.getName(), reached[next]->function))
      hiddenIn = 0;
    int depth = 0;
    for (size_t at = 0; at < words.size(); ++at) {
      const Word &word = words[at];
      depth += word.is(tok::l_brace) - word.is(tok::r_brace);
      if (hiddenIn > depth)
        hiddenIn.reset();
      if (word.is(tok::raw_identifier) &&
          mentions.get(at + 1).is(tok::l_paren)) {
        bool isUsers = false;
        for (const Body &callee : bodies)
          if (isNamed(callee, word.text)) {
            if (variable.getDeclContext() == callee.function &&
                !callee.isSkipped)
              return word.loc;
            isUsers = true;
            if (!callee.isSkipped)
              reached.insert(&callee);
          }
        // These copy their values, and their lambdas are the model's functions.
        if (!isUsers && word.text.starts_with("make_"))
          at = mentions.findClosing(at + 1);
      }
      if (word.text != variable.getName() || mentions.isMember(at) ||
          variable.isStaticLocal())
        continue;
      if (mentions.isDeclared(at))
        hiddenIn = hiddenIn.value_or(depth);
      else if ((!hiddenIn || mentions.get(at - 1).is(tok::coloncolon)) &&
               mentions.isWritten(at))
        return word.loc;
    }
  }
  return {};
}

bool systemc::mayWrite(const VarDecl &variable, const std::string &text,
                       ArrayRef<Body> bodies) {
  Lexer lexer({}, variable.getASTContext().getLangOpts(), text.data(),
              text.data(), text.data() + text.size());
  std::vector<Word> words = lex(lexer, [](const Word &) { return false; });
  Mentions mentions(variable, words, bodies);
  return llvm::any_of(llvm::seq(words.size()), [&](size_t at) {
    return words[at].text == variable.getName() && !mentions.isDeclared(at) &&
           (mentions.isWritten(at) || mentions.get(at + 1).is(tok::equal));
  });
}
