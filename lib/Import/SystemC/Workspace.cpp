//===- Workspace.cpp - The C++ of a model, as it grows --------------------===//

#include "Workspace.h"
#include "Divisions.h"
#include "Instances.h"
#include "Types.h"
#include "forsyde/Import/C/Words.h"
#include "forsyde/Support/Installation.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace forsyde;
using namespace forsyde::systemc;
using llvm::ArrayRef;
using llvm::formatv;
using llvm::StringRef;
using llvm::Twine;
using mlir::LogicalResult;

static constexpr llvm::StringLiteral kForSyDeHeader =
#include "forsyde.inc"
    ;
static constexpr llvm::StringLiteral kSupportHeader =
#include "support.inc"
    ;
static constexpr llvm::StringLiteral kEndingHeader =
#include "ending.inc"
    ;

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
  auto decls =
      unit->parse({SourceText(llvm::cast<mlir::FileLineColLoc>(place.loc)),
                   place.subject, text});
  hasFailed = failed(decls);
  if (hasFailed)
    return nullptr;
  if (place.scope == Scope::FileWithMacros && !decls->empty()) {
    const clang::SourceManager &sources =
        unit->getASTContext().getSourceManager();
    guardDivisions(decls->back(), headers);
    headers.flatten(
        sources.getDecomposedExpansionLoc(decls->back()->getLocation()).first,
        source);
  } else if (isKept) {
    source += text;
  }
  if (decls->empty())
    return nullptr;
  unit->generateCode(*decls);
  return decls->back();
}

llvm::SmallVector<StringRef, 2> Workspace::getNames(const Process &process,
                                                    StringRef key) const {
  StringRef name = process.getArgument(key)->value, stem = name;
  if (network.isF2cc && stem.consume_back("_func"))
    return {stem, name};
  return {name};
}

std::vector<std::string>
Workspace::findHeaders(ArrayRef<std::string> folders) const {
  llvm::StringSet<> functions, others;
  for (const Process &process : network.processes) {
    for (const Argument &argument : process.arguments)
      if (StringRef(argument.name).ends_with("_func"))
        functions.insert(getNames(process, argument.name).front());
    for (const Port &port :
         llvm::concat<const Port>(process.inputs, process.outputs))
      others.insert_range(getWords(demangleType(port.type)));
  }
  for (const auto *bindings : {&options.functions, &options.initialValues})
    for (StringRef text : llvm::make_second_range(*bindings))
      others.insert_range(getWords(text));
  for (StringRef word : llvm::split(kCommonWords, ' '))
    others.erase(word);
  return chooseHeaders(folders, functions, others);
}

LogicalResult Workspace::start() {
  mlir::StringAttr file =
      llvm::cast<mlir::FileLineColLoc>(network.loc).getFilename();
  StringRef beside = llvm::sys::path::parent_path(file.getValue());
  std::vector<std::string> folders = {beside.empty() ? "." : beside.str()};
  llvm::append_range(folders, options.includeDirs);

  c::CXXOptions cxx;
  cxx.headers = {{"forsyde.hpp", kForSyDeHeader},
                 {"support.hpp", kSupportHeader},
                 {"ending.hpp", kEndingHeader},
                 {"systemc", ""},
                 {"systemc.h", kSystemCHeader}};
  cxx.skipsBody = [&](clang::Decl *decl, clang::SourceLocation body) {
    return headers.skipsBody(decl, body);
  };
  unit = c::TranslationUnit::create(
      {file, getClangResourceDir(), folders, options.macros, options.filesRead},
      llvmContext, &cxx);
  if (!unit)
    return mlir::failure();
  headers.watch(unit->getPreprocessor());

  Place top = {network.loc, "", Scope::File};
  for (StringRef macro : options.macros)
    prologue += formatv("#define {0} {1}\n", macro.split('=').first,
                        macro.contains('=') ? macro.split('=').second : "1");
  prologue += (kForSyDeHeader + kSupportHeader).str();
  parse(formatv("#define FORSYDE_IMPORT\n#include \"{0}/forsyde.hpp\"\n"
                "#include \"{0}/support.hpp\"",
                c::CXXOptions::kFolder),
        top, /*isKept=*/false);
  // f2cc reads a function's file without compiling it.
  if (network.isF2cc)
    parse("using ForSyDe::abst_ext;", top);
  prologue += std::exchange(source, "");
  for (const std::string &header : findHeaders(folders))
    parse("#include \"" + header + "\"", top, /*isKept=*/false);
  if (hasFailed)
    return mlir::failure();
  guardDivisions(unit->getASTContext().getTranslationUnitDecl(), headers);

  for (const std::string &macro : headers.getMacros()) {
    showMacros += "#pragma pop_macro(\"" + macro + "\")\n";
    hideMacros += formatv("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro);
  }
  parse(hideMacros, top);
  declarations.emplace(*unit);
  if (hasFailed)
    return mlir::failure();
  return checkInstances(network, options, *declarations, headers.getBodies());
}

LogicalResult Workspace::checkVariables(ArrayRef<const clang::VarDecl *> used) {
  ArrayRef<Body> bodies = headers.getBodies();
  std::string text = headers.flatten();
  for (StringRef function : llvm::make_second_range(options.functions))
    text += ("\n;" + function).str();
  bool areKnown = true;
  for (const clang::VarDecl *variable : used) {
    clang::SourceLocation write;
    for (const Body &body : bodies)
      if (body.isSkipped && write.isInvalid())
        write = findWrite(*variable, body, bodies);
    if (write.isInvalid() &&
        (!isBlank(*variable) || variable->isStaticLocal() ||
         mayWrite(*variable, text, bodies)))
      continue;
    areKnown = false;
    mlir::InFlightDiagnostic error =
        mlir::emitError(unit->locate(variable->getLocation()))
        << "'" << variable->getName() << "' ";
    if (write.isInvalid()) {
      error << "is used, but no code that runs here sets it; give it an "
               "initialiser, even if that is '{}'";
      continue;
    }
    error << "may be set while the network is built, and that code does not "
             "run here; move it into the variable's initialiser, or make the "
             "variable 'const' if it does not change";
    error.attachNote(unit->locate(write)) << "it may be set here";
  }
  return mlir::success(areKnown);
}

void Workspace::addEnding(StringRef tables) {
  parse(tables, {network.loc, "", Scope::Generated});
  source += kEndingHeader;
  parse("#include \"" + c::CXXOptions::kFolder + "/ending.hpp\"",
        {network.loc, "", Scope::File}, /*isKept=*/false);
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
      describeType(canonical, unit->getASTContext(), place.loc));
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
  clang::QualType registered = declarations->findType(name);
  std::string text = demangleType(name);
  if (!registered.isNull())
    text = spell(registered, unit->getASTContext());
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
