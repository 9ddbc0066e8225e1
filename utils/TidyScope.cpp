//===- TidyScope.cpp - Keep clang-tidy to our own code --------------------===//
//
// A plugin for `clang-tidy --load`. Checks that ask for a node's parent, or
// for every name, walk all of MLIR's headers for each source file, though what
// they find there is never shown. That is most of clang-tidy's time.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {
struct ScopeSetter : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    // The precompiled header has nothing of ours, so it can stay unread.
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls())
      if (!decl->isImplicit() &&
          !context.getSourceManager().isInSystemHeader(decl->getLocation()))
        own.push_back(decl);
    context.setTraversalScope(own);
  }
};

struct ScopeAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<ScopeSetter>();
  }
  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};
} // namespace

static const FrontendPluginRegistry::Add<ScopeAction>
    registration("forsyde-tidy-scope", "Skip declarations in system headers");
