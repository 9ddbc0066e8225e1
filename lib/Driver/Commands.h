//===- Commands.h - The commands of the forsyde program ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_COMMANDS_H
#define FORSYDE_LIB_DRIVER_COMMANDS_H

#include "forsyde/Runtime/Types.h"
#include "llvm/Support/Error.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace forsyde::data {
class StagedFiles;
} // namespace forsyde::data

namespace forsyde::driver {

class Model;

/// A fault of the command line, rather than of a model or its data.
struct UsageError : llvm::ErrorInfo<UsageError, llvm::StringError> {
  explicit UsageError(const llvm::Twine &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  static inline char ID; // NOLINT(readability-identifier-naming)
};

inline llvm::Error refuse(const llvm::Twine &message) {
  return llvm::make_error<UsageError>(message);
}

/// A failure whose diagnostics have been printed already.
struct ReportedError : llvm::ErrorInfo<ReportedError, llvm::StringError> {
  ReportedError() : ErrorInfo(llvm::inconvertibleErrorCode()) {}
  static inline char ID; // NOLINT(readability-identifier-naming)
};

llvm::Error flushStandardOutput();

/// `1 tick` or `2 ticks`.
std::string countTicks(int64_t ticks);

/// The `NAME=VALUE` arguments of one flag.
using Bindings = std::map<std::string, std::string>;

/// Refuses a name that is not `known`. `kind` is what the names stand for.
llvm::Error checkNames(const Bindings &bindings,
                       const std::vector<std::string> &known,
                       llvm::StringRef kind);

/// What every command takes.
struct ModelOptions {
  std::string path;
  /// The NAME of the C API.
  std::string name;
  forsyde_target target = FORSYDE_TARGET_AUTO;
  /// Sizes and parameters.
  Bindings settings;
  /// Of the inputs and outputs whose names do not tell theirs.
  Bindings formats;
  /// By a process of a ForSyDe-SystemC model: its function, and its initial
  /// value as C++.
  Bindings functions, initialValues;
  /// The parameters to make constants of, and whether also all that are set.
  std::vector<std::string> specialized;
  bool specializesSettings = false;
  /// The sizes that stay open until the model runs.
  std::vector<std::string> dynamic;
  bool fastMath = false;
  std::vector<std::string> includeDirs;
  std::vector<std::string> macros;
  /// Settings for the planner's passes, each as `PASS:OPTION=VALUE`.
  std::vector<std::string> passOptions;
  /// Whether standard error gets the IR after each pass, and the time taken.
  bool printsIR = false;
  bool printsTimes = false;
  /// If not null, importers add each file that they read besides `path`.
  std::set<std::string> *filesRead = nullptr;
};

enum class Emit : uint8_t { Shared, Object, Stub, PTX, CUDA, C, LLVM, MLIR };

struct CompileOptions {
  Emit emit = Emit::Shared;
  /// Empty for the default, and `-` for standard output.
  std::string output;
  /// Unless it is empty, gets a rule for Make with what `output` depends on.
  std::string depfile;
};

struct RunOptions {
  Bindings inputs;
  Bindings outputs;
  std::optional<int64_t> ticks;
  /// The samples or frames a second that the user states for some ports.
  std::map<std::string, double> rates;
  /// The most ticks between reading and writing.
  int64_t chunk = INT64_MAX;
  bool profile = false;
  /// The ordinals of the CUDA devices to share the work; one may repeat.
  std::vector<int32_t> devices;
  /// Whether this process is one rank of an MPI job.
  bool mpi = false;
};

llvm::Error compile(ModelOptions model, const CompileOptions &options);
llvm::Error run(const ModelOptions &model, const RunOptions &options);
/// Takes no outputs.
llvm::Error check(const ModelOptions &model, const RunOptions &options);

/// Also draws the file `graph`, unless that is empty.
llvm::Error explain(const ModelOptions &model, llvm::StringRef graph);

struct LibraryOptions {
  std::string output;
  /// Files of which only the shapes count.
  Bindings inputs;
  /// For some specialised parameters, a file with the token's bytes.
  Bindings images;
  /// Unless it is empty, a file for the parameters that are left to set. Each
  /// is `BYTES NAME` and a zero byte.
  std::string list;
  /// Unless it is empty, a file for the model as MLIR. That can be specialised
  /// further, whatever becomes of the files that it came from.
  std::string network;
};

/// Writes what `run` would load. Only specialised values are in it.
llvm::Error writeLibrary(const ModelOptions &model,
                         const LibraryOptions &options);
/// Prints the names of a GraphML model's sizes, inputs and parameters as JSON.
llvm::Error printOutline(llvm::StringRef path);

struct LinkOptions {
  /// A shared library, or else an object file.
  bool isShared = true;
  bool withPTX = true;
  /// Whether the result need only run on this machine's processor.
  bool tuneForHost = false;
};

/// Joins a model's kernels, its stub and the runtime in the file `path`.
llvm::Error link(Model &model, const LinkOptions &options, llvm::StringRef path,
                 data::StagedFiles &files);

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_COMMANDS_H
