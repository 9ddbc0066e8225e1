//===- Helpers.cpp - The source files beside a model's headers ------------===//

#include "Helpers.h"
#include "Code.h"
#include "clang/AST/ASTContext.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace forsyde;
using namespace forsyde::systemc;

Helpers::Helpers(const Build &build, const Unit &main, Files known,
                 RepairLog &log)
    : build(build), main(main), files(std::move(known)), log(log) {
  std::set<StringRef> folders;
  for (StringRef header : main.headers.getFiles().keys())
    folders.insert(sys::path::parent_path(header));
  for (StringRef folder : folders)
    addFiles(folder, files);

  // A file that another includes, or that starts a program, is no helper.
  StringSet<> included;
  for (const File &file : make_second_range(files))
    included.insert_range(file.includes);
  for (StringRef path : main.headers.getFiles().keys())
    included.insert(sys::path::filename(path));
  for (auto &[name, file] : files)
    file.isSource &=
        !included.contains(name) && !file.words.contains("sc_main");
}

/// Clang asks about the bodies of C++ alone.
static std::vector<Body> readBodiesOfC(const Unit &unit) {
  const clang::ASTContext &ast = unit.clang->getASTContext();
  std::vector<Body> bodies;
  for (const clang::Decl *decl : ast.getTranslationUnitDecl()->decls())
    if (const clang::FunctionDecl *function = decl->getAsFunction();
        function && function->doesThisDeclarationHaveABody()) {
      bodies.push_back({function,
                        readWords(function->getBody()->getSourceRange(),
                                  ast.getSourceManager()),
                        /*isSkipped=*/false});
      unit.headers.keepCompiled(bodies.back().words);
    }
  return bodies;
}

Helper Helpers::compile(const File &file, Unit::Role role) {
  Helper helper;
  helper.path = file.path;
  // They matter only if something is missing in the end.
  mlir::ScopedDiagnosticHandler keep(
      build.options.file.getContext(), [&](mlir::Diagnostic &report) {
        if (report.getSeverity() == mlir::DiagnosticSeverity::Error)
          helper.errors.push_back(std::move(report));
      });
  SmallString<128> path(file.path);
  // If this fails, the file is not found below.
  std::ignore = sys::fs::make_absolute(path);
  sys::path::remove_dots(path);
  unsigned number = log.size();
  helper.unit =
      Unit::parse(build, role, path.str().str(), log.emplace_back(number));
  // What it leaves undefined is for link() to find.
  if (!helper.unit || !helper.unit->clang->takeModule([&](Module &code) {
        helper.code = CloneModule(code);
        code.dropAllReferences();
        for (GlobalValue &symbol : code.global_values())
          symbol.removeDeadConstantUsers();
      })) {
    helper.code = nullptr;
    helper.unit = nullptr;
    return helper;
  }

  helper.bodies = role == Unit::HelperInC ? readBodiesOfC(*helper.unit)
                                          : helper.unit->headers.takeBodies();
  for (const auto &[name, decl] : helper.unit->declarations->getVariables())
    if (GlobalVariable *variable = helper.code->getNamedGlobal(name)) {
      // The linker would choose a name that cannot be traced.
      if (variable->hasLocalLinkage())
        variable->setName(name + "." + Twine(number));
      // Old compilers of C let several files define a variable without a value.
      else if (role == Unit::HelperInC && !decl->hasInit())
        variable->setLinkage(GlobalValue::WeakAnyLinkage);
      helper.variables[variable->getName()] = decl;
    }
  for (Function &function : *helper.code)
    if (isAmong(function.getName(), "forsyde_stop forsyde_wait"))
      function.deleteBody();
  // Each unit of libstdc++ 13 has the same line.
  if (StringRef(helper.code->getModuleInlineAsm()).trim() == kStreamsAssembly)
    helper.code->setModuleInlineAsm("");
  return helper;
}

bool Helpers::isOfCXX(StringRef name) const {
  auto declares = [&](const Unit &unit) {
    return any_of(unit.declarations->getMissing(), [&](const auto &entry) {
      return StringRef(entry.first).starts_with("_Z") &&
             entry.second->getNameAsString() == name;
    });
  };
  return declares(main) ||
         any_of(linked, [&](const Helper *it) { return declares(*it->unit); });
}

/// A `.c` file is C, unless it must have been built with `g++`.
Helper &Helpers::getHelper(const File &file) {
  auto [entry, isNew] = helpers.try_emplace(file.path);
  Helper &helper = entry->second;
  if (!isNew)
    return helper;
  if (sys::path::extension(file.path) != ".c")
    return helper = compile(file, Unit::HelperInCXX);

  Helper inC = compile(file, Unit::HelperInC);
  Repairs &repairsOfC = log.back();
  bool isCXX = !inC.code || any_of(*inC.code, [&](const Function &function) {
    return !function.isDeclaration() && !function.hasLocalLinkage() &&
           isOfCXX(function.getName());
  });
  if (!isCXX && repairsOfC.losses.empty())
    return helper = std::move(inC);
  Helper inCXX = compile(file, Unit::HelperInCXX);
  isCXX |= inCXX.code && log.back().losses.size() < repairsOfC.losses.size();
  (isCXX ? repairsOfC : log.back()).losses.clear();
  return helper = std::move(isCXX ? inCXX : inC);
}

mlir::FailureOr<const Helper *>
Helpers::findDefinition(StringRef symbol, const clang::NamedDecl &decl,
                        const Unit &unit) {
  // An operator is known by its keyword, and a constructor by its class.
  std::string name = decl.getNameAsString();
  StringRef word =
      decl.getIdentifier() || !StringRef(name).starts_with("operator")
          ? StringRef(name).ltrim('~')
          : "operator";
  const Helper *found = nullptr;
  for (const File &file : make_second_range(files)) {
    if (!file.isSource ||
        (!file.words.contains(word) &&
         none_of(file.includes, [&](const std::string &inner) {
           auto other = files.find(inner);
           return other != files.end() &&
                  !StringRef(sys::path::extension(inner)).starts_with(".h") &&
                  other->second.words.contains(word);
         })))
      continue;
    const Helper &helper = getHelper(file);
    const GlobalValue *own =
        helper.code ? helper.code->getNamedValue(symbol) : nullptr;
    if (!own || own->isDeclarationForLinker() || own->hasLocalLinkage())
      continue;
    const GlobalValue *first =
        found ? found->code->getNamedValue(symbol) : nullptr;
    if (first && !first->isWeakForLinker() && !own->isWeakForLinker())
      return mlir::emitError(unit.clang->locate(decl.getLocation()))
             << "both '" << found->path << "' and '" << helper.path
             << "' define '" << name << "'; keep only one in these folders";
    if (!first || !own->isWeakForLinker())
      found = &helper;
  }
  return found;
}

/// The linker would end the program over this.
static mlir::LogicalResult checkClashes(const Module &code,
                                        const Helper &helper) {
  for (const GlobalValue &symbol : helper.code->global_values()) {
    const GlobalValue *other = code.getNamedValue(symbol.getName());
    auto isStrong = [](const GlobalValue &it) {
      return it.hasExternalLinkage() && !it.isDeclaration();
    };
    if (other && isStrong(symbol) && isStrong(*other))
      return mlir::emitError(mlir::FileLineColLoc::get(
                 helper.unit->clang->locate({}).getContext(), helper.path, 1,
                 1))
             << "the model needs this file, but another also defines '"
             << demangle(symbol.getName()) << "'";
  }
  return mlir::success();
}

mlir::LogicalResult Helpers::link(Module &code, ArrayRef<std::string> roots,
                                  const StringSet<> &called) {
  SetVector<const Helper *> present;
  for (;;) {
    StringSet<> needed;
    for (const std::string &root : concat<const std::string>(
             roots, ArrayRef<std::string>({"llvm.global_ctors"})))
      if (GlobalValue *symbol = code.getNamedValue(root))
        for (const GlobalValue *reached : getReached(symbol))
          if (reached->isDeclaration())
            needed.insert(reached->getName());

    SmallVector<const Unit *> units = {&main};
    for (const Helper *helper : present)
      units.push_back(helper->unit.get());
    size_t numPresent = present.size();
    std::optional<std::pair<const Unit *, const clang::NamedDecl *>> undefined;
    for (const Unit *unit : units)
      for (const auto &[symbol, decl] : unit->declarations->getMissing()) {
        bool isNeeded = needed.contains(symbol);
        // The unit that defines a virtual function may hold its class's table.
        const auto *method = dyn_cast<clang::CXXMethodDecl>(decl);
        if (!isNeeded && !called.contains(decl->getNameAsString()) &&
            !(method && method->isVirtual() && !isModule(method->getParent())))
          continue;
        auto helper = findDefinition(symbol, *decl, *unit);
        if (failed(helper))
          return mlir::failure();
        if (*helper)
          present.insert(*helper);
        else if (isNeeded && !decl->isImplicit())
          undefined = {unit, decl};
      }

    for (const Helper *helper : drop_begin(present, numPresent)) {
      if (failed(checkClashes(code, *helper)))
        return mlir::failure();
      Linker::linkModules(code, CloneModule(*helper->code));
      linked.insert(helper);
    }
    if (present.size() != numPresent)
      continue;
    if (!undefined)
      return mlir::success();
    auto [unit, decl] = *undefined;
    for (Helper &helper : make_second_range(helpers))
      for (mlir::Diagnostic &error : std::exchange(helper.errors, {}))
        build.options.file.getContext()->getDiagEngine().emit(std::move(error));
    return mlir::emitError(unit->clang->locate(decl->getLocation()))
           << "'" << decl->getQualifiedNameAsString()
           << "' is declared but never defined; name the folder of its source "
              "file with -I";
  }
}
