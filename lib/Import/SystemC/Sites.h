//===- Sites.h - Where modules make their processes -------------*- C++ -*-===//
//
// The XML has guessed the names of functions and printed the values. What was
// really passed stands in a module's constructor, beside the process's name.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_SITES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_SITES_H

#include "Bodies.h"
#include "Functions.h"

namespace forsyde::systemc {

/// A call that makes a process, such as `make_comb("add1", add_func, y, x)`.
struct Site {
  /// The module whose code it is in, if any.
  const clang::CXXRecordDecl *owner = nullptr;
  const Body *body = nullptr;
  /// The first is the name.
  std::vector<Words> arguments;
  /// It makes either a process of the library or one of the user's modules.
  std::optional<Kind> kind;
  const clang::CXXRecordDecl *module = nullptr;
  llvm::SmallVector<std::string, 0> templateArguments;
};

/// One instance of a module.
struct Scope {
  /// Null if the headers do not show it.
  const clang::CXXRecordDecl *module = nullptr;
  /// Another that it may be as well.
  const clang::CXXRecordDecl *rival = nullptr;
  /// Where it is made, if that is known, and under which name.
  const Site *site = nullptr;
  const Scope *parent = nullptr;
  std::string name;
};

/// What a process gets for one of its arguments.
struct Origin {
  const Site *site = nullptr;
  const Scope *scope = nullptr;
  std::string name;
  Words words;
  /// The later calls in the same body that may make it instead, each as its
  /// name and that argument. Running the body tells which does.
  std::vector<std::pair<Words, Words>> others = {};
  /// What a call elsewhere passes that may have made the process too.
  Words rival = {};
  /// Whether the function that the XML names is just as likely.
  bool isDoubtful = false;
};

class Sites {
public:
  Sites(const Network &network, const Declarations &declarations,
        llvm::ArrayRef<Body> bodies, const clang::ASTContext &ast);

  /// Of the argument `key`. Nothing if the headers do not show it.
  std::optional<Origin> find(const Process &process, llvm::StringRef key);
  /// Of the composite with that dotted name, or of the network if it is empty.
  const Scope &getScope(llvm::StringRef path);
  /// Whether the constructor of `module` only hands its parameters to processes
  /// as their functions and values.
  bool onlyPassesParameters(const clang::CXXRecordDecl *module) const;

private:
  /// A process or a composite.
  struct Part {
    llvm::StringRef name;
    std::optional<Kind> kind;
  };

  void read(const Body &body, const clang::CXXRecordDecl *owner);
  /// Sets what `site` makes, if `name` or `type` means a process or a module.
  bool resolve(llvm::StringRef name, Site &site) const;
  bool resolve(clang::QualType type, Site &site) const;
  /// Those in `module` whose names fit `part` best, and how well.
  std::pair<llvm::SmallVector<const Site *>, size_t>
  match(const clang::CXXRecordDecl *module, Part part) const;
  /// Finds a module by the names that it gives to its parts.
  void guessModule(llvm::StringRef path, llvm::StringRef component,
                   Scope &scope) const;

  const Network &network;
  const Declarations &declarations;
  llvm::ArrayRef<Body> bodies;
  /// The initialisers of members within their classes.
  std::deque<Body> initializers;
  std::deque<Site> sites;
  /// By the path of a composite.
  llvm::StringMap<std::vector<Part>> parts;
  llvm::StringMap<llvm::StringRef> components;
  llvm::StringMap<Scope> scopes;
  /// Those that are no composites of the network.
  std::deque<Scope> otherScopes;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_SITES_H
