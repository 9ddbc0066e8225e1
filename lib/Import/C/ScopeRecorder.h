//===- ScopeRecorder.h - What a text does to the preprocessor ---*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_SCOPERECORDER_H
#define FORSYDE_LIB_IMPORT_C_SCOPERECORDER_H

#include "clang/Lex/MacroInfo.h"
#include "clang/Lex/PPCallbacks.h"
#include "clang/Lex/Token.h"
#include <vector>

namespace forsyde::c {

struct MacroChange {
  clang::IdentifierInfo *name;
  clang::SourceLocation loc;
  /// Null if the name was no macro before.
  clang::MacroInfo *previous;
};

struct ScopeChanges {
  std::vector<MacroChange> macros;
  /// The files that were entered, other than system headers.
  std::vector<clang::FileID> files;
};

class ScopeRecorder : public clang::PPCallbacks {
public:
  explicit ScopeRecorder(ScopeChanges &changes) : changes(changes) {}

  void MacroDefined(const clang::Token &name,
                    const clang::MacroDirective *directive) override {
    const auto *previous = llvm::dyn_cast_if_present<clang::DefMacroDirective>(
        directive->getPrevious());
    record(name, previous ? previous->getInfo() : nullptr);
  }
  void MacroUndefined(const clang::Token &name,
                      const clang::MacroDefinition &definition,
                      const clang::MacroDirective *) override {
    record(name, definition.getMacroInfo());
  }
  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind kind, clang::FileID,
                        clang::SourceLocation) override {
    if (reason == LexedFileChangeReason::EnterFile &&
        kind == clang::SrcMgr::C_User)
      changes.files.push_back(file);
  }

private:
  void record(const clang::Token &name, const clang::MacroInfo *previous) {
    changes.macros.push_back({name.getIdentifierInfo(), name.getLocation(),
                              const_cast<clang::MacroInfo *>(previous)});
  }

  ScopeChanges &changes;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_SCOPERECORDER_H
