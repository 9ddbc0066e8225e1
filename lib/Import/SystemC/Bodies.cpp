//===- Bodies.cpp - What code that is not compiled may do -----------------===//

#include "Bodies.h"
#include "Constructors.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "llvm/ADT/SetVector.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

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

static bool isNamed(const Body &body, StringRef name) {
  const NamedDecl *decl = body.function;
  if (const auto *constructor = dyn_cast_if_present<CXXConstructorDecl>(decl))
    decl = constructor->getParent();
  return decl && decl->getIdentifier() && decl->getName() == name;
}

//===----------------------------------------------------------------------===//
// Mentions
//===----------------------------------------------------------------------===//

Words Mentions::getLead(size_t at) const {
  size_t start = at;
  while (start > 0 && !words[start - 1].is(tok::semi, tok::l_brace,
                                           tok::r_brace, tok::l_paren))
    --start;
  return words.between(start, at);
}

bool Mentions::continuesDeclaration(size_t at) const {
  if (!words.get(at + 1).is(tok::equal, tok::comma, tok::semi, tok::l_square,
                            tok::l_paren, tok::l_brace))
    return false;
  while (words.get(at - 1).is(tok::amp, tok::star))
    --at;
  if (!words.get(at - 1).is(tok::comma))
    return false;
  for (int depth = 0; at > 0 && !words[at - 1].is(tok::semi);) {
    --at;
    depth += words[at].is(tok::r_paren, tok::r_square, tok::r_brace) -
             words[at].is(tok::l_paren, tok::l_square, tok::l_brace);
    if (depth < 0)
      return false;
    if (depth == 0 && words[at].isName() && isDeclared(at))
      return true;
  }
  return false;
}

bool Mentions::isDeclared(size_t at) const {
  Word before = words.get(at - 1), after = words.get(at + 1);
  if (before.is(tok::amp, tok::star) && !words.get(at - 2).is(tok::comma)) {
    Word type = words.get(at - 2);
    return type.text == "auto" ||
           (type.is(tok::raw_identifier, tok::greater) && type.text != "else" &&
            (after.is(tok::equal) ||
             (after.is(tok::colon) && !getLead(at).hasAny("?"))));
  }
  if (before.is(tok::greater, tok::greatergreater))
    return getLead(at).hasAny("<") && !after.is(tok::r_paren);
  if (!before.isName())
    return continuesDeclaration(at);
  return !after.is(tok::raw_identifier, tok::coloncolon, tok::less) &&
         !isAmong(before.text, "and case const constexpr delete do else new "
                               "not or return static throw");
}

bool Mentions::isChangedByCall(size_t at, bool isAggregate) const {
  size_t position = 0;
  for (int depth = 0; depth <= 0 && at > 0;) {
    const Word &word = words[--at];
    position += depth == 0 && word.is(tok::comma);
    depth += word.is(tok::l_paren, tok::l_square, tok::l_brace) -
             word.is(tok::r_paren, tok::r_square, tok::r_brace);
  }
  Word callee = words.get(at - 1);
  // After template arguments, it is a cast or the constructor of a process.
  if (!words[at].is(tok::l_paren) || !callee.isName())
    return false;
  auto named = llvm::make_filter_range(
      bodies, [&](const Body &body) { return isNamed(body, callee.text); });
  if (!named.empty())
    return llvm::any_of(named, [&](const Body &body) {
      // Commas between template arguments may have been counted.
      bool isExact = !words.between(at, words.findClosing(at)).hasAny("<");
      ArrayRef<ParmVarDecl *> parameters =
          body.function->parameters().take_front(position + 1);
      return llvm::any_of(
          isExact ? parameters.take_back() : parameters, [](ParmVarDecl *it) {
            QualType target = it->getType()->getPointeeType();
            return !target.isNull() && !target.isConstQualified();
          });
    });
  if (isAmong(callee.text, "fread memcpy memmove memset snprintf sprintf "
                           "strcat strcpy strncpy"))
    return position == 0;
  if (callee.text.starts_with("make_") ||
      (callee.text != "fill" && findKind(callee.text)))
    return false;
  return isAggregate
             ? !isAmong(callee.text, "fprintf fwrite if memcmp printf puts "
                                     "size sizeof strcmp strlen")
             : isAmong(callee.text, "exchange getline swap tie");
}

bool Mentions::isWritten(size_t at, bool isAggregate, bool isArray) const {
  size_t end = at + 1;
  for (;;) {
    if (words.get(end).is(tok::l_square))
      end = words.findClosing(end) + 1;
    else if (!words.get(end).is(tok::period, tok::arrow))
      break;
    else if (!words.get(end + 2).is(tok::l_paren))
      end += 2;
    else if (isAmong(words.get(end + 1).text, "at back front"))
      end = words.findClosing(end + 2) + 1;
    else
      return !isAmong(words.get(end + 1).text,
                      "c_str cbegin cend count empty is_open length size");
  }
  size_t start = at;
  while (words.get(start - 1).is(tok::coloncolon))
    start -= words.get(start - 2).isName() ? 2 : 1;
  if (words.get(start - 2).text == "this")
    start -= 2;
  Word before = words.get(start - 1), after = words.get(end);
  if (isAmong(after.text, "= += -= *= /= %= &= |= ^= <<= >>= ++ --") ||
      isAmong(before.text, "++ -- >>") ||
      (before.is(tok::amp) &&
       words.get(start - 2).is(tok::l_paren, tok::comma, tok::equal,
                               tok::greater, tok::r_paren, tok::l_brace)))
    return true;

  bool isWhole = end == at + 1;
  isAggregate &= isWhole;
  if (before.is(tok::l_paren, tok::comma) && after.is(tok::r_paren, tok::comma))
    return isChangedByCall(start, isAggregate);
  // A reference or a pointer may be made, through which to change it.
  Words lead = getLead(start);
  if (before.is(tok::equal, tok::colon) && !after.is(tok::l_paren))
    return !lead.hasAny("const") &&
           (lead.hasAny("&") || (isWhole && before.is(tok::equal) && isArray));
  return isAggregate && !before.is(tok::less, tok::lessless) &&
         !after.is(tok::greater, tok::greatergreater);
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

static bool isWritten(const VarDecl &variable, const Mentions &mentions,
                      size_t at) {
  QualType type = variable.getType();
  return mentions.isWritten(at, type->isArrayType() || type->isRecordType(),
                            type->isArrayType());
}

/// Whether `words` start as `= 0;` does, with which a module starts a
/// simulation afresh.
static bool assignsInitialValue(const VarDecl &variable, Words words) {
  if (!words.get(0).is(tok::equal))
    return false;
  auto join = [](ArrayRef<Word> list) {
    std::string text;
    for (const Word &word :
         list.take_until([](const Word &it) { return it.is(tok::semi); }))
      text += word.text;
    return text;
  };
  std::string value = join(words.drop_front());
  if (isBlank(variable))
    return isAmong(value, "0 0.0 0.0f false nullptr NULL {}");
  // What is not a constant may have changed since.
  const Expr *initial = variable.getInit();
  const ASTContext &ast = variable.getASTContext();
  return initial->isEvaluatable(ast) &&
         value ==
             join(readWords(initial->getSourceRange(), ast.getSourceManager()));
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
static Words getEarlyWords(const Body &body) {
  if (body.isSkipped && (isa_and_present<CXXDestructorDecl>(body.function) ||
                         isNamed(body, "end_of_simulation")))
    return {};
  Words words = body.words;
  while (!words.empty() && words.back().text != "sc_start")
    words = words.drop_back();
  return words.empty() ? Words(body.words) : words;
}

/// Whether the lambda at `at` has a name by which `words` never call it.
static bool isNeverCalled(Words words, size_t at) {
  if (!words.get(at - 1).is(tok::equal) ||
      !words.get(words.findLambdaEnd(at) + 1).is(tok::semi))
    return false;
  return llvm::none_of(llvm::seq(words.size()), [&](size_t use) {
    return words[use].text == words.get(at - 2).text &&
           (words.get(use + 1).is(tok::l_paren) ||
            (words.get(use + 1).is(tok::r_paren) &&
             words.get(use - 2).is(tok::r_paren)));
  });
}

const Word *systemc::findWrite(const VarDecl &variable, const Body &body,
                               ArrayRef<Body> bodies) {
  llvm::SetVector<const Body *> reached;
  reached.insert(&body);
  for (size_t next = 0; next != reached.size(); ++next) {
    const Body &caller = *reached[next];
    Words words = getEarlyWords(caller);
    Mentions mentions(words, bodies);
    // The depth of the block in which the name means something else.
    std::optional<int> hiddenIn;
    if (caller.function && isHidden(variable.getName(), caller.function))
      hiddenIn = 0;
    int depth = 0;
    // Where the arguments of the last process end.
    size_t processEnd = 0;
    for (size_t at = 0; at < words.size(); ++at) {
      const Word &word = words[at];
      // The lambdas that processes get are the model's functions.
      if (word.is(tok::l_square) && caller.isSkipped &&
          (at < processEnd || isNeverCalled(words, at)))
        at = words.findLambdaEnd(at);
      depth += word.is(tok::l_brace) - word.is(tok::r_brace);
      if (hiddenIn > depth)
        hiddenIn.reset();
      if (word.is(tok::l_paren) && (words.get(at + 1).is(tok::string_literal) ||
                                    findKind(words.get(at - 1).text)))
        processEnd = std::max(processEnd, words.findClosing(at));
      if (word.isName() && words.get(at + 1).is(tok::l_paren))
        for (const Body &callee : bodies) {
          if (callee.isSkipped || !isNamed(callee, word.text))
            continue;
          if (variable.getDeclContext() == callee.function)
            return &word;
          reached.insert(&callee);
        }
      if (word.text != variable.getName() || mentions.isMember(at) ||
          variable.isStaticLocal())
        continue;
      if (mentions.isDeclared(at))
        hiddenIn = hiddenIn.value_or(depth);
      else if ((!hiddenIn || words.get(at - 1).is(tok::coloncolon)) &&
               isWritten(variable, mentions, at) &&
               !assignsInitialValue(variable, words.drop_front(at + 1)))
        return &word;
    }
  }
  return nullptr;
}

bool systemc::mayWrite(const VarDecl &variable, Words words,
                       ArrayRef<Body> bodies) {
  Mentions mentions(words, bodies);
  return llvm::any_of(llvm::seq(words.size()), [&](size_t at) {
    return words[at].text == variable.getName() && !mentions.isDeclared(at) &&
           isWritten(variable, mentions, at);
  });
}
