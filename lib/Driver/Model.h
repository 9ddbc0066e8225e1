//===- Model.h - A model on its way through the compiler --------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_MODEL_H
#define FORSYDE_LIB_DRIVER_MODEL_H

#include "Commands.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Data/StagedFiles.h"

#include <memory>

namespace mlir {
class ModuleOp;
class PassManager;
template <typename OpT>
class OwningOpRef;
} // namespace mlir

namespace forsyde {
class ParameterOp;
struct Explanation;
} // namespace forsyde

namespace forsyde::driver {

class Tracer;

struct NamedPort : data::Port {
  int64_t getTickBytes() const { return rate * getTokenBytes(); }

  std::string name;
  /// Its tokens at each tick, which is a period of a dataflow model.
  int64_t rate = 1;
};

/// Prints MLIR's diagnostics as they arise, and then fails with ReportedError.
class Model {
public:
  explicit Model(const ModelOptions &options);
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  ~Model();

  /// Reads the model and the values of its parameters. Sizes are taken from
  /// `inputFiles`, if given, which must name every input if `needsAll`.
  llvm::Error load(const Bindings *inputFiles = nullptr, bool needsAll = true);

  /// Opens the inputs' data, unless loading has done so.
  llvm::Error openSources(const Bindings &files);
  data::Source &getSource(const std::string &input) {
    return *sources.at(input);
  }

  /// Has the model itself scale the samples of those readers that are narrower
  /// than its inputs. That changes the inputs' elements.
  llvm::Error
  scaleSamples(llvm::ArrayRef<std::unique_ptr<data::Reader>> readers);

  /// Loads the model again, with its C as written rather than simplified.
  llvm::Error reloadPlain();

  /// Whether its functions are C++, and need that language's library.
  bool isCXX() const;
  /// Whether a port has several tokens a tick, so that its data are streams.
  bool hasRates() const {
    return llvm::any_of(llvm::concat<const NamedPort>(inputs, outputs),
                        [](const NamedPort &port) { return port.rate != 1; });
  }
  /// The ticks after which the model ends by itself, if it does: INT64_MAX if
  /// only running it will tell.
  std::optional<int64_t> getLength() const;

  /// In the order of the C API.
  const std::vector<NamedPort> &getInputs() const { return inputs; }
  const std::vector<NamedPort> &getOutputs() const { return outputs; }
  /// The token of each parameter that the options set.
  const std::map<std::string, std::vector<char>> &getParameters() const {
    return parameters;
  }
  /// Makes those tokens the parameters' defaults.
  llvm::Error adoptParameters();

  const ModelOptions &getOptions() const { return options; }
  Tracer &getTracer();
  mlir::ModuleOp getModule() const;
  /// Has the methods below work on `module` instead. The ports stay the same.
  void setModule(mlir::OwningOpRef<mlir::ModuleOp> module);

  /// The network, in a form that `load` reads again. Only before `plan`.
  std::string emitMLIR();

  /// Only before `plan`.
  llvm::Expected<Explanation> explain();

  /// Must precede the methods below.
  llvm::Error plan(bool forSource = false);
  llvm::Expected<std::string> emitPTX();
  llvm::Expected<std::string> emitLLVM(llvm::StringRef ptx);
  llvm::Expected<std::string> emitObject(llvm::StringRef ptx, bool tuneForHost);
  llvm::Expected<std::string> emitStub();
  llvm::Expected<std::string> emitHeader();
  llvm::Expected<std::string> emitSource(bool asCUDA, llvm::StringRef path);

private:
  llvm::Error buildPlanner(mlir::PassManager &pm, bool forSource = false);

  struct Compiler;

  llvm::Error loadGraphML(const Bindings *inputFiles, bool needsAll);
  llvm::Error loadSystemC();
  llvm::Error loadMLIR();
  llvm::Error findPorts();
  llvm::Error readParameters();

  const ModelOptions &options;
  std::unique_ptr<Compiler> compiler;
  data::StagedFiles copiesOfPipes;
  std::map<std::string, std::unique_ptr<data::Source>> sources;
  std::vector<std::string> sizes;
  std::vector<NamedPort> inputs, outputs, parameterPorts;
  std::map<std::string, std::vector<char>> parameters;
};

/// Marks the parameters that the options specialise, and fixes their values.
llvm::Error specialize(Model &model);

/// Makes `token`, which has the usual size, the parameter's default.
llvm::Error setDefault(ParameterOp parameter, llvm::ArrayRef<char> token);

std::vector<std::string> getNames(const std::vector<NamedPort> &ports);

struct InputFiles {
  /// Null for an input that has no file.
  std::vector<std::unique_ptr<data::Reader>> readers;
  /// How many to run, if the options or the files say.
  std::optional<int64_t> ticks;
};

llvm::Expected<InputFiles> openInputs(Model &model, const RunOptions &options);

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_MODEL_H
