//===- CodeRecorder.h - Generate a unit's code more than once ---*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_CODERECORDER_H
#define FORSYDE_LIB_IMPORT_C_CODERECORDER_H

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/DeclGroup.h"
#include <functional>
#include <vector>

namespace forsyde::c {

/// Remembers what Clang tells a code generator, which can finish only once.
class CodeRecorder : public clang::ASTConsumer {
public:
  void replay(ASTConsumer &generator) const {
    for (const auto &event : events)
      event(generator);
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef decls) override {
    record(&ASTConsumer::HandleTopLevelDecl, decls);
    return true;
  }
  void HandleInlineFunctionDefinition(clang::FunctionDecl *decl) override {
    record(&ASTConsumer::HandleInlineFunctionDefinition, decl);
  }
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl *decl) override {
    record(&ASTConsumer::HandleCXXStaticMemberVarInstantiation, decl);
  }
  void HandleVTable(clang::CXXRecordDecl *decl) override {
    record(&ASTConsumer::HandleVTable, decl);
  }
  bool shouldSkipFunctionBody(clang::Decl *decl) override {
    return skipsBody(decl);
  }

  std::function<bool(clang::Decl *)> skipsBody;

private:
  template <typename Result, typename T>
  void record(Result (ASTConsumer::*method)(T), T argument) {
    events.emplace_back([=](ASTConsumer &to) { (to.*method)(argument); });
  }

  std::vector<std::function<void(ASTConsumer &)>> events;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_CODERECORDER_H
