//===- Slices.cpp - The part of a constructor that an argument needs ------===//

#include "Slices.h"
#include "Constructors.h"
#include "Statements.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;

namespace {

/// What the functions of one slice share.
struct Output {
  StringRef prefix;
  ArrayRef<Body> bodies;
  Slice slice = {};
  unsigned numNames = 0;
};

/// Writes the code for one argument of one call.
class Slicer {
public:
  Slicer(Output &output, const Origin &origin, bool isFunction)
      : output(output), origin(origin), site(*origin.site),
        words(site.body->words), mentions(words, output.bodies),
        isFunction(isFunction), testsName(!origin.others.empty()) {
    calls.emplace_back(site.arguments[0], origin.words);
    llvm::append_range(calls, origin.others);
  }

  /// Returns an expression for the argument.
  Expected<std::string> write(StringRef type);

private:
  using Call = std::pair<Words, Words>;

  /// The first of `calls` within `statement`, or null.
  const Call *findCall(const Statement &statement) const;
  void need(Words part);
  const FieldDecl *getField(StringRef name) const;
  const ParmVarDecl *getParameter(StringRef name) const;
  bool isVariable(size_t at) const;
  bool isAggregate(StringRef name) const;
  /// The first needed variable that `part` declares or changes.
  const Word *findChange(Words part, bool makesProcess) const;
  /// Marks what is needed within `statement`.
  Error mark(Statement &statement, bool isInLoop);
  void writeStatement(const Statement &statement, std::string &code);
  /// The text of `part` outside its module.
  std::string translate(Words part, StringRef capture = "=");
  std::string translateType(QualType type);
  Words getInitializer(const FieldDecl &field);
  Error checkField(const FieldDecl &field) const;
  Expected<std::string> writeParameters();
  Expected<std::string> writeFields();

  Output &output;
  const Origin &origin;
  const Site &site;
  Words words;
  Mentions mentions;
  bool isFunction;
  /// Whether the code has to run until it comes to the process's name.
  bool testsName;
  /// The name and the argument of each call that may make the process.
  std::vector<Call> calls;
  llvm::StringSet<> needed;
  /// The locals of the body, and whether each may be an array or an object.
  llvm::StringMap<bool> locals;
  std::deque<std::vector<Word>> otherWords;
  /// A member function that is needed.
  StringRef method;
};

} // namespace

template <typename... Ts>
static Error refuse(const char *format, Ts... values) {
  return llvm::createStringError(formatv(format, values...).str());
}

/// Whether a statement needs the library.
static bool makesProcess(Words words) {
  return llvm::any_of(llvm::seq(words.size()), [&](size_t at) {
    StringRef text = words[at].text;
    return isAmong(text, "SDF SY") || (text == "new" && words.hasAny("(")) ||
           (text.contains('_') && findKind(text));
  });
}

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

const FieldDecl *Slicer::getField(StringRef name) const {
  if (site.owner)
    for (const FieldDecl *field : site.owner->fields())
      if (field->getName() == name)
        return field;
  return nullptr;
}

const ParmVarDecl *Slicer::getParameter(StringRef name) const {
  if (site.body->function)
    for (const ParmVarDecl *parameter : site.body->function->parameters())
      if (parameter->getName() == name)
        return parameter;
  return nullptr;
}

/// Whether the word at `at` is a name that no other qualifies.
static bool isFree(Words words, size_t at) {
  return words[at].isName() &&
         (!words.get(at - 1).is(tok::period, tok::arrow, tok::coloncolon) ||
          words.get(at - 2).text == "this");
}

void Slicer::need(Words part) {
  Mentions inner(part, output.bodies);
  // What a lambda declares, and where that lambda ends.
  llvm::StringMap<size_t> own;
  size_t lambdaEnd = 0;
  for (size_t at : llvm::seq(part.size())) {
    if (size_t end = part.findLambdaEnd(at); end != at) {
      lambdaEnd = std::max(lambdaEnd, end);
      if (size_t open = part.findClosing(at) + 1;
          part.get(open).is(tok::l_paren))
        for (Words parameter : part.getArguments(open))
          own[parameter.get(parameter.size() - 1).text] = end;
    }
    if (!isFree(part, at))
      continue;
    if (at < lambdaEnd && inner.isDeclared(at))
      own[part[at].text] = lambdaEnd;
    if (own.lookup(part[at].text) <= at || inner.isMember(at))
      needed.insert(part[at].text);
  }
}

bool Slicer::isVariable(size_t at) const {
  StringRef name = words[at].text;
  return isFree(words, at) &&
         (locals.contains(name) || getField(name) || getParameter(name));
}

bool Slicer::isAggregate(StringRef name) const {
  if (auto local = locals.find(name); local != locals.end())
    return local->second;
  const ValueDecl *decl = getParameter(name);
  QualType type = (decl ? decl : getField(name))->getType();
  return !type.getNonReferenceType()->isArithmeticType() &&
         !type.getNonReferenceType().isConstQualified();
}

const Word *Slicer::findChange(Words part, bool makesProcess) const {
  size_t lambdaEnd = 0;
  for (const Word &word : part) {
    size_t at = words.indexOf(word);
    lambdaEnd = std::max(
        lambdaEnd, at == words.findLambdaEnd(at) ? 0 : words.findLambdaEnd(at));
    if (!needed.contains(word.text) || !isVariable(at))
      continue;
    // A process's lambda outlives the locals, so it can only change its copies.
    if (makesProcess && at < lambdaEnd && !getField(word.text))
      continue;
    if (part.startsWithMacro() && !makesProcess)
      return &word;
    bool isWhole = !makesProcess && isAggregate(word.text);
    if (mentions.isDeclared(at) ? at >= lambdaEnd
                                : mentions.isWritten(at, isWhole, isWhole))
      return &word;
  }
  return nullptr;
}

const Slicer::Call *Slicer::findCall(const Statement &statement) const {
  auto call = llvm::find_if(calls, [&](const Call &it) {
    return statement.words.encloses(it.second.front());
  });
  return call == calls.end() ? nullptr : &*call;
}

Error Slicer::mark(Statement &statement, bool isInLoop) {
  bool hasSite = findCall(statement);
  bool isLate =
      statement.words.begin() > calls.back().second.begin() && !isInLoop;
  if (!statement.isCompound) {
    bool isUsing =
        statement.words.get(0).text == "using" && !statement.words.hasAny("=");
    bool makes = hasSite || (!isUsing && makesProcess(statement.words));
    if (hasSite && calls.size() > 1 &&
        (statement.words.startsWithMacro() ||
         isAmong(statement.words[0].text, "catch do else switch try") ||
         llvm::count_if(calls, [&](const Call &it) {
           return statement.words.encloses(it.second.front());
         }) > 1))
      return refuse("'{0}' is one of several that may be passed",
                    findCall(statement)->second.str());
    const Word *change = findChange(statement.words, makes);
    // A function would see what becomes of a member later.
    if (change && (isLate ? isFunction && getField(change->text) &&
                                !locals.contains(change->text)
                          : makes))
      return refuse("'{0}' changes while processes are being made",
                    change->text);
    statement.isKept |= !isLate && !makes && (change || isUsing);
    if (statement.isKept)
      need(statement.words);
    return Error::success();
  }

  for (Statement &child : statement.children) {
    if (Error error = mark(child, isInLoop || (hasSite && isLoop(statement))))
      return error;
    statement.isKept |= child.isKept;
  }
  // Another loop's counter is its own.
  if (const Word *change = isLate ? nullptr : findChange(statement.head, false))
    statement.isKept |= hasSite || !mentions.isDeclared(words.indexOf(*change));
  statement.isKept |= hasSite && calls.size() > 1;
  if (!statement.isKept)
    return Error::success();
  need(statement.head);
  if (!isLoop(statement))
    return Error::success();
  testsName |= hasSite;
  // Which rounds run, and how far, matters now.
  std::function<void(Statement &)> keepExits = [&](Statement &inner) {
    llvm::for_each(inner.children, keepExits);
    if (inner.words.hasAny("break continue") || findCall(inner)) {
      inner.isKept = inner.isKept || inner.isCompound ||
                     isAmong(inner.words[0].text, "break continue");
      need(inner.head);
    }
  };
  keepExits(statement);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

static SmallVector<StringRef> getNamespaces(const Site &site) {
  const Decl *decl = site.owner;
  SmallVector<StringRef> names;
  for (const DeclContext *scope =
           (decl ? decl : site.body->function)->getDeclContext();
       scope; scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope))
      names.insert(names.begin(), space->getName());
  return names;
}

std::string Slicer::translate(Words part, StringRef capture) {
  std::string text;
  size_t lambdaEnd = 0;
  for (size_t at = 0; at < part.size(); ++at) {
    const Word &word = part[at];
    if (at != 0 && part[at - 1].text.end() != word.text.begin())
      text += ' ';
    if (size_t end = part.findLambdaEnd(at); end != at) {
      // Members are locals here, and all of them end with the function.
      StringRef mode = isFunction && at >= lambdaEnd ? capture : "&";
      SmallVector<std::string> items;
      for (Words item : part.getArguments(at))
        if (item.size() > 2)
          items.push_back(translate(item));
        else if (!mode.empty() && !llvm::is_contained(items, mode))
          items.insert(items.begin(), mode.str());
      text += "[" + llvm::join(items, ", ") + "]";
      lambdaEnd = std::max(lambdaEnd, end);
      at = part.findClosing(at);
      continue;
    }
    if (word.text == "this" && getField(part.get(at + 2).text)) {
      text += "forsyde_" + part[at += 2].text.str();
      continue;
    }
    if (word.text == "this")
      method = part.get(at + 1).is(tok::arrow) ? part.get(at + 2).text : "this";
    if (site.owner && isFree(part, at) && needed.contains(word.text) &&
        !locals.contains(word.text) && !getParameter(word.text))
      for (const NamedDecl *member : site.owner->lookup(
               &site.owner->getASTContext().Idents.get(word.text))) {
        if (member->isImplicit() || isa<FieldDecl>(member))
          break;
        if (member->isCXXInstanceMember())
          method = word.text;
        text += site.owner->getName();
        if (site.owner->isTemplated() && origin.scope->site)
          text += "<" +
                  llvm::join(origin.scope->site->templateArguments, ", ") + ">";
        text += "::";
        break;
      }
    text += word.text;
  }
  return text;
}

std::string Slicer::translateType(QualType type) {
  const Decl *decl = site.owner;
  PrintingPolicy policy =
      (decl ? decl : site.body->function)->getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  type = type.getNonReferenceType().getUnqualifiedType();
  if (!type->isDependentType())
    type = type.getCanonicalType();
  std::string text = type.getAsString(policy);
  std::vector<Word> spelled = readWords(text);
  need(spelled);
  return translate(spelled);
}

void Slicer::writeStatement(const Statement &statement, std::string &code) {
  const Call *call = findCall(statement);
  if (!statement.isCompound && call) {
    if (testsName)
      code += formatv("if (std::string({0}) == {1})\n", translate(call->first),
                      quote(origin.name));
    code += "return " + translate(call->second) + ";\n";
  } else if (!statement.isCompound) {
    code += statement.isKept ? translate(statement.words) + "\n" : "";
  } else if (statement.isKept && !statement.head.empty()) {
    code += translate(statement.head) + " {\n";
    writeStatement(statement.children.front(), code);
    code += "}\n";
    if (statement.children.size() == 2) {
      code += "else {\n";
      writeStatement(statement.children[1].children.front(), code);
      code += "}\n";
    }
  } else if (statement.isKept || call) {
    code += "{\n";
    for (const Statement &child : statement.children)
      writeStatement(child, code);
    code += "}\n";
  }
}

//===----------------------------------------------------------------------===//
// Members and parameters
//===----------------------------------------------------------------------===//

/// As `(1, 2)`, `{1, 2}` or `= 1`. Empty if there is none.
Words Slicer::getInitializer(const FieldDecl &field) {
  for (size_t at = 0; at < words.size(); at = words.findClosing(at) + 1)
    if (words[at].text == field.getName() &&
        words.get(at - 1).is(tok::colon, tok::comma))
      return words.between(at + 1, words.findClosing(at + 1) + 1);
  const Expr *value = field.getInClassInitializer();
  if (!value)
    return {};
  Words all = otherWords.emplace_back(
      readWords({field.getLocation(), value->getEndLoc()},
                field.getASTContext().getSourceManager()));
  return all.drop_until(
      [](const Word &it) { return it.is(tok::equal, tok::l_brace); });
}

Error Slicer::checkField(const FieldDecl &field) const {
  if (!isa_and_present<CXXConstructorDecl>(site.body->function))
    return refuse("it needs the member '{0}' outside a constructor",
                  field.getName());
  for (const Body &body : output.bodies) {
    const auto *other = dyn_cast_if_present<CXXMethodDecl>(body.function);
    bool isOwn = other && declaresSameEntity(other->getParent(), site.owner);
    if (!body.isSkipped || (isOwn && isa<CXXConstructorDecl>(other)))
      continue;
    Mentions theirs(body.words, output.bodies);
    for (auto [at, word] : llvm::enumerate(body.words))
      if (word.text == field.getName() && (isOwn || theirs.isMember(at)) &&
          theirs.isWritten(at, !field.getType()->isArithmeticType()))
        return refuse("other code may change the member '{0}'", word.text);
  }
  return Error::success();
}

Expected<std::string> Slicer::writeFields() {
  std::string code;
  if (!site.owner)
    return code;
  // A member's initialiser may name those before it.
  auto fields = llvm::to_vector(site.owner->fields());
  for (const FieldDecl *field : llvm::reverse(fields)) {
    StringRef name = field->getName();
    if (!needed.contains(name) ||
        isModule(
            field->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl()))
      continue;
    if (Error error = checkField(*field))
      return error;
    Words value = getInitializer(*field);
    need(value);
    std::string own = formatv(
        "forsyde_support::Same<{0}> forsyde_{1} {2};\n",
        translateType(field->getType()), name,
        value.size() > 2 || value.hasAny("=") ? translate(value) : "{}");
    if (!getParameter(name))
      own += formatv("auto &{0} = forsyde_{0};\n", name);
    code.insert(0, own);
  }
  return code;
}

Expected<std::string> Slicer::writeParameters() {
  const Scope &scope = *origin.scope;
  const FunctionDecl *function = site.body->function;
  const Site *maker = declaresSameEntity(site.owner, scope.module) &&
                              (!function || isa<CXXConstructorDecl>(function))
                          ? scope.site
                          : nullptr;
  std::string code;
  for (const ParmVarDecl *parameter :
       function ? function->parameters() : ArrayRef<ParmVarDecl *>()) {
    StringRef name = parameter->getName();
    unsigned position = parameter->getFunctionScopeIndex();
    if (!needed.contains(name))
      continue;
    if (!maker || (position == 0 && scope.name.empty()) ||
        (position >= maker->arguments.size() && !parameter->hasDefaultArg()))
      return refuse("no header shows what the parameter '{0}' is", name);
    output.slice.isSpecific = true;
    std::string type = translateType(parameter->getType()), value;
    if (position == 0) {
      type = "const char *";
      value = quote(scope.name);
    } else if (position >= maker->arguments.size()) {
      Words given = otherWords.emplace_back(
          readWords(parameter->getDefaultArgRange(),
                    parameter->getASTContext().getSourceManager()));
      need(given);
      value = translate(given);
    } else {
      Origin outer = {
          maker, scope.parent, scope.name, maker->arguments[position], {}};
      bool isKnown = !parameter->getType()->isDependentType();
      if (Error error = Slicer(output, outer, isFunction)
                            .write(isKnown ? type : "")
                            .moveInto(value))
        return error;
    }
    code +=
        formatv("forsyde_support::Same<{0}> {1} = {2};\n", type, name, value);
  }

  const ClassTemplateDecl *pattern =
      site.owner ? site.owner->getDescribedClassTemplate() : nullptr;
  if (!pattern)
    return code;
  std::string aliases;
  for (auto [position, parameter] :
       llvm::enumerate(*pattern->getTemplateParameters())) {
    if (!needed.contains(parameter->getName()))
      continue;
    if (!maker || position >= maker->templateArguments.size())
      return refuse("no header shows what the parameter '{0}' is",
                    parameter->getName());
    output.slice.isSpecific = true;
    const auto *number = dyn_cast<NonTypeTemplateParmDecl>(parameter);
    aliases +=
        formatv("{0} {1} = {2};\n",
                number ? "static constexpr forsyde_support::Same<" +
                             translateType(number->getType()) + ">"
                       : "using",
                parameter->getName(), maker->templateArguments[position]);
  }
  return aliases + code;
}

Expected<std::string> Slicer::write(StringRef type) {
  size_t start = 0;
  for (size_t at = 0; at < words.size(); at = words.findClosing(at) + 1)
    start = at;
  // A call among the initialisers comes before all statements.
  bool isInBody =
      site.body->function && words.indexOf(origin.words.front()) > start;
  Statement root = isInBody
                       ? readStatement(words.drop_front(start))
                       : Statement{origin.words, {}, {}, /*isCompound=*/false};
  for (size_t at = start; isInBody && at < words.size(); ++at) {
    at = words.findLambdaEnd(at);
    if (words.get(at).isName() && mentions.isDeclared(at))
      locals[words[at].text] |=
          words.get(at + 1).is(tok::l_square) ||
          !isAmong(words[at - 1].text, "bool char double float int long short "
                                       "size_t unsigned");
  }

  for (const Call &call : calls)
    need(call.second);
  for (size_t known = -1;
       std::exchange(known, needed.size()) != needed.size();) {
    if (Error error = mark(root, /*isInLoop=*/false))
      return error;
    for (const Call &call : calls)
      need(testsName ? call.first : Words());
  }
  std::string body, fields, parameters;
  writeStatement(root, body);
  if (Error error = writeFields().moveInto(fields))
    return error;
  if (Error error = writeParameters().moveInto(parameters))
    return error;
  if (!method.empty())
    return refuse("it needs '{0}' of its module, which does not exist here",
                  method);
  output.slice.isSpecific |= testsName;

  std::string name = formatv("{0}_{1}", output.prefix, output.numNames++);
  // Anything more than a name or a bare lambda may read a variable.
  Words given = origin.words;
  bool isClosed = !root.isKept && fields.empty() && parameters.empty() &&
                  (given.findLambdaEnd(0) + 1 == given.size()
                       ? given.findClosing(0) <= 2
                       : !given.hasAny("( { [ ? . ->"));
  bool isVariable = isClosed && type.empty() && output.numNames == 1;
  output.slice.isClosed = isClosed && output.numNames == 1;
  StringRef first = origin.words.front().text;
  output.slice.isName = origin.words.size() == 1 && !locals.contains(first) &&
                        fields.empty() && parameters.empty() && !testsName;
  std::string code =
      isVariable
          ? formatv("static auto {0} = {1};\n", name,
                    translate(origin.words, /*capture=*/""))
                .str()
          : formatv("static {0} {1}() {{\n{2}{3}{4}__builtin_abort();\n}\n",
                    type.empty() ? "auto"
                                 : "forsyde_support::Same<" + type.str() + ">",
                    name, parameters, fields, body)
                .str();
  std::string path;
  for (StringRef space : llvm::reverse(getNamespaces(site))) {
    code = formatv("namespace {0} {{\n{1}}\n", space, code);
    if (!space.empty())
      path.insert(0, (space + "::").str());
  }
  output.slice.code += code;
  return "::" + path + name + (isVariable ? "" : "()");
}

Expected<Slice> systemc::makeSlice(const Origin &origin, StringRef type,
                                   StringRef prefix, ArrayRef<Body> bodies) {
  Output output = {prefix, bodies};
  if (Error error = Slicer(output, origin, /*isFunction=*/type.empty())
                        .write(type)
                        .moveInto(output.slice.expression))
    return error;
  return output.slice;
}
