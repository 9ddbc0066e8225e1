//===- Workspace.cpp - The C++ of a model, as it grows --------------------===//

#include "Workspace.h"
#include "../C/Lowering.h"
#include "Code.h"
#include "Divisions.h"
#include "Instances.h"
#include "Types.h"
#include "forsyde/Import/C/Words.h"
#include "forsyde/Support/Installation.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Sema/Sema.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace forsyde;
using namespace forsyde::systemc;
using llvm::ArrayRef;
using llvm::formatv;
using llvm::StringRef;
using llvm::Twine;
using mlir::LogicalResult;

/// What a type's name may have without the help of the user's headers.
static constexpr llvm::StringLiteral kCommonWords =
    "ForSyDe _ __cxx11 abst_ext allocator array auto basic_string bool char "
    "char_traits complex const double float int long pair short signed std "
    "string tuple unsigned vector wchar_t";

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

clang::Decl *Workspace::parse(const Twine &code, const Place &place,
                              bool isKept) {
  if (hasFailed)
    return nullptr;
  std::string text = (code + "\n").str();
  if (place.scope == Scope::Generated)
    text = "namespace forsyde_support {\n" + text + "}\n";
  else if (place.scope == Scope::FileWithMacros)
    text = showMacros + text + hideMacros;
  SourceText origin(llvm::cast<mlir::FileLineColLoc>(place.loc));
  auto decls = unit->clang->parse({origin, place.subject, text});
  // What fails within a template is then known to be the fault of this text.
  if (succeeded(decls) && place.scope != Scope::Generated) {
    unit->clang->getSema().PerformPendingInstantiations();
    if (unit->clang->getSema().getDiagnostics().hasErrorOccurred())
      decls = unit->clang->parse({origin, place.subject});
  }
  hasFailed = failed(decls);
  if (hasFailed)
    return nullptr;
  if (isKept && place.scope == Scope::FileWithMacros && !decls->empty()) {
    const clang::SourceManager &sources =
        unit->clang->getASTContext().getSourceManager();
    for (clang::Decl *decl : *decls)
      guardDivisions(decl, unit->headers);
    unit->headers.flatten(
        sources.getDecomposedExpansionLoc(decls->back()->getLocation()).first,
        source);
  } else if (isKept) {
    source += text;
  }
  if (decls->empty())
    return nullptr;
  unit->clang->generateCode(*decls);
  return decls->back();
}

llvm::SmallVector<StringRef, 2> Workspace::getNames(const Process &process,
                                                    StringRef key) const {
  StringRef name = process.getArgument(key)->value, stem = name;
  if (network.isF2cc && stem.consume_back("_func"))
    return {stem, name};
  return {name};
}

std::vector<std::string> Workspace::chooseFiles(const Files &files) const {
  llvm::StringMap<std::string> functions;
  llvm::StringSet<> others;
  for (const Process &process : network.processes) {
    for (const Argument &argument : process.arguments)
      if (StringRef(argument.name).ends_with("_func"))
        functions[getNames(process, argument.name).front()] =
            process.name.substr(process.name.rfind('.') + 1);
    for (const Port &port :
         llvm::concat<const Port>(process.inputs, process.outputs))
      others.insert_range(getWords(demangleType(port.type)));
  }
  for (const auto *bindings : {&options.functions, &options.initialValues})
    for (StringRef text : llvm::make_second_range(*bindings))
      others.insert_range(getWords(text));
  for (StringRef word : llvm::split(kCommonWords, ' '))
    others.erase(word);
  // A network of delays has only its module to be found by.
  if (functions.empty())
    others.insert(network.name);
  return systemc::chooseFiles(files, functions, others);
}

/// Whether any of `files` uses what only the 2016 branch of the library has.
static bool usesTokenHelpers(const Files &files) {
  static const llvm::Regex use(
      "(^|[^[:alnum:]_:]|ForSyDe::)((get|init|token_tuple|tokens)[[:space:]]*<|"
      "(DEFINE_TYPE_STREAM|STRUCT|TYPEDEF|UNION)[[:space:]]*\\()");
  return llvm::any_of(llvm::make_second_range(files), [](const File &file) {
    auto text = llvm::MemoryBuffer::getFile(file.path);
    return text && use.match((*text)->getBuffer());
  });
}

LogicalResult Workspace::start() {
  mlir::StringAttr file =
      llvm::cast<mlir::FileLineColLoc>(network.loc).getFilename();
  StringRef beside = llvm::sys::path::parent_path(file.getValue());
  std::vector<std::string> folders = {beside.empty() ? "." : beside.str()};
  llvm::append_range(folders, options.includeDirs);

  Files files;
  for (StringRef folder : folders)
    addFiles(folder, files);
  build.emplace(Build{
      {file, getClangResourceDir(), folders, options.macros, options.filesRead},
      llvmContext,
      network.isBefore2022 && usesTokenHelpers(files),
      network.isF2cc});
  // Only the main unit's repairs serve again.
  while (lessons.log.size() > 1)
    lessons.log.pop_back();
  if (lessons.log.empty())
    lessons.log.emplace_back(/*number=*/0);
  unit = Unit::parse(*build, Unit::Main, chooseFiles(files), lessons.log[0]);
  if (!unit)
    return mlir::failure();
  const clang::ASTContext &ast = unit->clang->getASTContext();
  guardDivisions(ast.getTranslationUnitDecl(), unit->headers);
  bodies = unit->headers.takeBodies();
  sites.emplace(network, *unit->declarations, bodies, ast);
  helpers.emplace(*build, *unit, std::move(files), lessons.log);

  for (const std::string &macro : unit->headers.getMacros()) {
    showMacros += "#pragma pop_macro(\"" + macro + "\")\n";
    hideMacros += formatv("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro);
  }
  parse(hideMacros, {network.loc, "", Scope::File});
  return mlir::success(!hasFailed && succeeded(checkInstances(
                                         network, options, *unit->declarations,
                                         *sites, bodies, hasOwnArguments)));
}

std::string Workspace::makeStateName(StringRef process) {
  return formatv("function{0}_of_{1}", numNames++,
                 llvm::join(getWords(process), "_"));
}

void Workspace::addEnding(StringRef tables) {
  parse(tables, {network.loc, "", Scope::Generated});
  source += getEndingHeader();
  parse("#include \"" + c::CXXOptions::kFolder + "/ending.hpp\"",
        {network.loc, "", Scope::File}, /*isKept=*/false);
}

std::string Workspace::getSource() const {
  std::string text;
  for (const Helper *helper : helpers->getLinked())
    text += formatv("// Link this file with that of {0}\n",
                    quote(llvm::sys::path::filename(helper->path)));
  return text + getPrologue(*build) + unit->headers.flatten() + source;
}

//===----------------------------------------------------------------------===//
// Code
//===----------------------------------------------------------------------===//

/// The names that code which does not run here may call, directly or not.
static llvm::StringSet<> getEarlyCalls(ArrayRef<Body> bodies) {
  llvm::StringSet<> names;
  for (size_t known = -1; std::exchange(known, names.size()) != names.size();)
    for (const Body &body : bodies)
      if (body.isSkipped || names.contains(body.function->getNameAsString()))
        for (auto [word, next] : llvm::zip(
                 body.words, llvm::drop_begin(body.words, !body.words.empty())))
          if (next.is(clang::tok::l_paren))
            names.insert(word.text);
  return names;
}

std::unique_ptr<llvm::Module>
Workspace::takeCode(ArrayRef<std::string> roots,
                    llvm::function_ref<void(llvm::Module &)> inspect) {
  if (hasFailed)
    return nullptr;
  std::unique_ptr<llvm::Module> whole =
      unit->clang->takeModule([&](llvm::Module &code) {
        hasFailed = failed(helpers->link(code, roots, getEarlyCalls(bodies)));
        if (hasFailed)
          return code.dropAllReferences();
        if (inspect)
          inspect(code);
        closeModule(code, roots);
      });
  allBodies.clear();
  return hasFailed ? nullptr : std::move(whole);
}

LogicalResult Workspace::checkLosses(llvm::Module &code) {
  bool isWhole = true;
  auto refuse = [&](Loss &loss, StringRef why) {
    isWhole = false;
    for (mlir::Diagnostic &error : std::exchange(loss.errors, {})) {
      error.attachNote(loss.loc) << why;
      network.loc.getContext()->getDiagEngine().emit(std::move(error));
    }
  };
  if (llvm::Function *marker = code.getFunction("forsyde_lost"))
    for (llvm::User *call : marker->users()) {
      auto get = [&](unsigned at) {
        return llvm::cast<llvm::ConstantInt>(call->getOperand(at))
            ->getZExtValue();
      };
      refuse(lessons.log[get(0)].losses[get(1)],
             "the model needs this function");
    }

  // Without one overload, a call may have gone to another.
  llvm::StringSet<> called;
  for (const llvm::Function &function : code)
    if (const llvm::DISubprogram *program = function.getSubprogram();
        program && isUserFile(program->getFilename()))
      called.insert(program->getName().split('<').first);
  for (Repairs &repairs : lessons.log)
    for (Loss &loss : repairs.losses)
      if (!loss.function.empty() && called.contains(loss.function))
        refuse(loss, "the model calls a function of this name");
  return mlir::success(isWhole);
}

bool Workspace::isUserFile(StringRef name) const {
  return unit->headers.isUserFile(name) ||
         llvm::any_of(helpers->getLinked(), [&](const Helper *helper) {
           return helper->unit->headers.isUserFile(name);
         });
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

const clang::VarDecl *Workspace::findVariable(StringRef symbol) const {
  const clang::VarDecl *found =
      unit->declarations->getVariables().lookup(symbol);
  for (const Helper *helper : helpers->getLinked())
    found = found ? found : helper->variables.lookup(symbol);
  return found;
}

/// `loc` is of the same unit as `near`.
mlir::Location Workspace::locate(clang::SourceLocation loc,
                                 const clang::Decl &near) {
  for (const Helper *helper : helpers->getLinked())
    if (&helper->unit->clang->getASTContext() == &near.getASTContext())
      return helper->unit->clang->locate(loc);
  return unit->clang->locate(loc);
}

ArrayRef<Body> Workspace::getAllBodies() {
  if (!allBodies.empty())
    return allBodies;
  allBodies = bodies;
  for (const Helper *helper : helpers->getLinked())
    llvm::append_range(allBodies, helper->bodies);
  for (const Loss &loss : lessons.log[0].losses) {
    lostPlaces[allBodies.size()] = loss.loc;
    allBodies.push_back({nullptr, readWords(loss.text), /*isSkipped=*/true});
  }
  return allBodies;
}

std::optional<mlir::Location>
Workspace::findEarlyWrite(const clang::VarDecl &variable) {
  ArrayRef<Body> all = getAllBodies();
  // Another unit's `static` variable only has the same name.
  std::vector<Body> near;
  if (!variable.isExternallyVisible() && !variable.isStaticLocal() &&
      !helpers->getLinked().empty()) {
    near = all.vec();
    for (Body &body : near)
      if (&(body.function
                ? body.function->getASTContext()
                : unit->clang->getASTContext()) != &variable.getASTContext())
        for (Word &word : body.words)
          if (word.text == variable.getName())
            word.text = "_";
    all = near;
  }
  for (const Body &body : all)
    if (const Word *write =
            body.isSkipped ? findWrite(variable, body, all) : nullptr)
      for (auto [index, holder] : llvm::enumerate(all))
        if (Words(holder.words).encloses(*write))
          return holder.function ? locate(write->loc, *holder.function)
                                 : mlir::Location(lostPlaces[index]);
  return std::nullopt;
}

LogicalResult Workspace::checkVariables(ArrayRef<const clang::VarDecl *> used) {
  std::string text = unit->headers.flatten();
  for (const Helper *helper : helpers->getLinked())
    text += helper->unit->headers.flatten();
  for (StringRef function : llvm::make_second_range(options.functions))
    text += ("\n;" + function).str();
  // The lambdas of modules are in the code that was added.
  text += source;
  std::vector<Word> words = readWords(text);
  bool areKnown = true;
  for (const clang::VarDecl *variable : used) {
    std::optional<mlir::Location> write = findEarlyWrite(*variable);
    if (!write &&
        (!isBlank(*variable) || variable->isStaticLocal() ||
         (&variable->getASTContext() != &unit->clang->getASTContext() &&
          !variable->isExternallyVisible()) ||
         mayWrite(*variable, words, getAllBodies())))
      continue;
    areKnown = false;
    mlir::InFlightDiagnostic error =
        mlir::emitError(locate(variable->getLocation(), *variable))
        << "'" << variable->getName() << "' ";
    if (!write) {
      error << "is used, but no code that runs here sets it; give it an "
               "initialiser, even if that is '{}'";
      continue;
    }
    error << "may be set while the network is built, and that code does not "
             "run here; move it into the variable's initialiser, or make the "
             "variable 'const' if it does not change";
    error.attachNote(write) << "it may be set here";
  }
  return mlir::success(areKnown);
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

const TokenType *Workspace::addType(const Twine &text, const Place &place) {
  std::string key = text.str();
  if (const TokenType *known = typeOfText.lookup(key))
    return known;
  std::string name = makeName("type");
  std::string alias = "using " + name + " = " + key + ";";
  if (place.scope == Scope::Generated) {
    parse(alias, place);
    alias = formatv("using forsyde_support::{0};", name);
  }
  Place outside = {place.loc, place.subject, Scope::File};
  parse(alias, outside);
  // Its size makes the type complete.
  const auto *decl = llvm::cast_if_present<clang::VarDecl>(
      parse(formatv("extern {0} {0}_array[1 + !sizeof({0})];", name), outside,
            /*isKept=*/false));
  if (!decl)
    return nullptr;
  clang::QualType canonical = decl->getType()
                                  ->castAsArrayTypeUnsafe()
                                  ->getElementType()
                                  .getCanonicalType();
  if (const TokenType *known = typeOfCanonical.lookup(canonical))
    return typeOfText[key] = known;

  TokenType &type = types.emplace_back(
      describeType(canonical, unit->clang->getASTContext(), place.loc));
  type.name = name;
  if (type.kind == TokenType::Tuple)
    for (int64_t index : llvm::seq(type.length))
      type.parts.push_back(addType(
          formatv("std::tuple_element_t<{0}, {1}>", index, name), outside));
  else if (type.kind == TokenType::Optional)
    type.parts.push_back(
        addType("decltype(" + name + "().unsafe_from_abst_ext())", outside));
  else if (!llvm::is_contained(
               {TokenType::Number, TokenType::String, TokenType::Other},
               type.kind))
    type.parts.push_back(addType(name + "::value_type", outside));
  if (llvm::is_contained(type.parts, nullptr))
    return nullptr;
  return typeOfText[key] = typeOfCanonical[canonical] = &type;
}

const TokenType *Workspace::addType(const Port &port, StringRef name,
                                    const Place &place) {
  clang::QualType registered = unit->declarations->findType(name);
  std::string text = demangleType(name);
  if (!registered.isNull())
    text = spell(registered, unit->clang->getASTContext());
  else if (text.empty() || !llvm::all_of(text, [](char c) {
             return llvm::isAlnum(c) || StringRef("_:<>,-() ").contains(c);
           })) {
    port.emitError() << "no header registers the type '" << name
                     << "' with DEFINE_TYPE_NAME";
    return nullptr;
  }
  return addType(text, place);
}

const TokenType *Workspace::addType(const Port &port) {
  Place place = {port.loc, port.describe(), Scope::File};
  StringRef name = port.type;
  if (!port.bytes || !name.contains("array"))
    return addType(port, name, place);

  // f2cc names only the element of an array.
  const TokenType *element = addType(
      port,
      name.rsplit('<')
          .second.take_until([](char c) { return c == ',' || c == '>'; })
          .trim(),
      place);
  if (!element)
    return nullptr;
  int64_t stride =
      element->isPlain() ? int64_t(element->getSignal().getTokenBytes()) : 0;
  if (stride == 0 || *port.bytes == 0 || *port.bytes % stride != 0) {
    port.emitError() << *port.bytes << " bytes are no array of '"
                     << element->spelling << "'";
    return nullptr;
  }
  return addType(
      formatv("std::array<{0}, {1}>", element->name, *port.bytes / stride),
      place);
}
