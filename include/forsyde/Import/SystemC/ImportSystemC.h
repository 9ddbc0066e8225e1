//===- ImportSystemC.h - Read a ForSyDe-SystemC model -----------*- C++ -*-===//
//
// docs/systemc.md describes the files that these functions accept.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_IMPORT_SYSTEMC_IMPORTSYSTEMC_H
#define FORSYDE_IMPORT_SYSTEMC_IMPORTSYSTEMC_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace forsyde {

struct SystemCOptions {
  /// The symbol of the public network. If empty, the file's stem made a C
  /// identifier.
  std::string name;
  /// As for a C++ compiler's -I and -D. The model's functions are sought in the
  /// headers of these folders and of the model's own.
  std::vector<std::string> includeDirs;
  std::vector<std::string> macros;
  /// By process, what replaces the file's function or initial value.
  std::map<std::string, std::string> functions;
  std::map<std::string, std::string> initialValues;
  /// Whether each SDF `combMN` has its lists of rates swapped, if the user
  /// says.
  std::optional<bool> hasSwappedRates;
  /// Unless null, receives the name of every file that is read.
  std::set<std::string> *filesRead = nullptr;
  /// The components whose instances the user declares to be built alike.
  std::set<std::string> equalComponents = {};
};

/// `--set` takes this name, with `swapped` or `written`.
constexpr llvm::StringLiteral kRatesSetting = "combMN.rates";
/// `--set` takes a component's name with this ending, and the value `equal`.
constexpr llvm::StringLiteral kInstancesSetting = ".instances";

/// On a module of imported C++: the string `c++`.
constexpr llvm::StringLiteral kLanguageAttrName = "forsyde.language";
/// On the module of a model that ends by itself: the number of its ticks, or
/// the largest `i64` if only running it will tell.
constexpr llvm::StringLiteral kTicksAttrName = "forsyde.ticks";
/// The variable through which such a model speaks to the runtime. Saved models
/// have it under this name.
constexpr llvm::StringLiteral kProgressSymbol = "forsyde_course";

/// Whether the main buffer of `sourceMgr` starts as exported XML does.
bool isSystemCModel(llvm::SourceMgr &sourceMgr, mlir::MLIRContext *context);

/// Imports the exported XML in the main buffer of `sourceMgr` as a verified
/// module with one public network, or reports errors and returns null.
mlir::OwningOpRef<mlir::ModuleOp> importSystemC(llvm::SourceMgr &sourceMgr,
                                                mlir::MLIRContext *context,
                                                SystemCOptions options);

/// Registers `--import-systemc`.
void registerImportSystemCTranslation();

} // namespace forsyde

#endif // FORSYDE_IMPORT_SYSTEMC_IMPORTSYSTEMC_H
