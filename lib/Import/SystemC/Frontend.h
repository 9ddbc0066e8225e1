//===- Frontend.h - Compile the C++ of a model ------------------*- C++ -*-===//
//
// The user's headers are parsed once. Around their functions the importer then
// writes adapters in C++, which take tokens as `forsyde.call` passes them.
//
// How a process is best built depends on what its function does. So there are
// two rounds: probes, which `analyze` reports on and which never run, and then
// the adapters that the network calls.
//
// Generated code sees none of the user's macros, and all of the namespace
// `forsyde_support` of Headers/support.hpp.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_FRONTEND_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_FRONTEND_H

#include "Network.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"

namespace forsyde::systemc {

struct Lessons;

/// A C++ type. Equal types have one address.
struct TokenType {
  enum Kind : uint8_t {
    Number, // Also `bool` and enumerations.
    Complex,
    Optional, // `abst_ext`.
    Array,
    Tuple, // Also `std::pair`.
    Vector,
    String,
    Other,
  };

  /// Whether a token is just its bytes, so that a signal can carry it.
  bool isPlain() const { return static_cast<bool>(element); }
  /// The signal of `count` plain tokens a tick.
  SignalType getSignal(int64_t count = 1) const {
    return SignalType::get(count * size, element);
  }

  Kind kind = Other;
  /// An identifier for generated code.
  std::string name;
  /// For messages.
  std::string spelling;
  /// The types inside one of the standard library or an `abst_ext`.
  llvm::SmallVector<const TokenType *, 2> parts;
  /// Of an array or a tuple.
  int64_t length = 0;
  bool isEnumeration = false;
  /// Whether it is a class without data, which has just one value.
  bool isEmpty = false;

  /// A plain token is `size` elements: arrays are flattened, with these axes.
  mlir::Type element;
  int64_t size = 1;
  llvm::SmallVector<int64_t, 2> shape;
  /// See PortAttr.
  mlir::StringAttr cType;
  /// The front end's own handle on the type.
  const void *clangType = nullptr;
};

/// One of the user's functions.
struct Callee {
  /// Can be called in generated code.
  std::string expression;
  /// As the user knows it.
  std::string name;
  mlir::LocationAttr loc;
};

/// The value of a constructor's argument.
struct Constant {
  /// For generated code: the token or, for a list, something to index.
  std::string expression;
  /// The tokens of a list, and otherwise 1.
  int64_t count = 1;
  /// Of plain tokens, from `analyze` on. See getTokenAttr.
  std::vector<char> bytes;
};

/// `count` plain tokens back to back.
struct Tokens {
  const TokenType *type;
  int64_t count = 1;
};

/// A generated function. Its body has `const T *in0`, ... and `T *out0`, ...,
/// none of which overlap, and must fill every output.
struct Adapter {
  llvm::SmallVector<Tokens, 2> inputs, outputs;

  /// What it needs. Known from `analyze` on, and final after `finish`. A probe
  /// also has effects if it must not run on past the end of its inputs.
  Purity purity = Purity::Portable;
  /// From `analyze` on: whether it may end its process or the simulation.
  bool mayStop = false;
  /// From `analyze` on: whether it may use what `markUnwritten` stands for.
  bool readsUnwritten = false;
  /// From `analyze` on: whether regrouping a fold with it changes no bit.
  bool isAssociative = false;
  /// After `finish`: the `llvm.func` for `forsyde.call`.
  std::string symbol;
};

/// Every method reports its own errors, and then returns null or failure.
/// Results live as long as the front end. Generated code is compiled in
/// batches, so its errors come only from `analyze` and `finish`.
class Frontend {
public:
  /// Finds and parses the headers that `network` needs.
  static std::unique_ptr<Frontend> create(const Network &network,
                                          const SystemCOptions &options,
                                          Lessons &lessons);
  virtual ~Frontend() = default;

  /// The payload of the port's tokens.
  virtual const TokenType *getType(const Port &port) = 0;
  /// What `text`, a type in generated code, names: `std::vector<T3>`.
  virtual const TokenType *getType(const llvm::Twine &text,
                                   const Process &process) = 0;

  /// The function that is the argument `key`.
  virtual const Callee *getCallee(const Process &process,
                                  llvm::StringRef key = "_func") = 0;
  /// The value of the argument `key`. If it is not known exactly, `analyze`
  /// fails. If `isList`, it is any number of tokens.
  virtual const Constant *getConstant(const Process &process,
                                      llvm::StringRef key,
                                      const TokenType *type,
                                      bool isList = false) = 0;

  /// `T()` of a plain type.
  virtual const Constant *getDefault(const TokenType *type,
                                     const Process &process) = 0;

  /// Adds declarations for the adapters that follow.
  virtual void declare(const llvm::Twine &code) = 0;
  /// Returns an lvalue of any C++ `type`, which belongs to the model's instance
  /// and is made from the constructor `arguments` when it is first used. Only
  /// for use inside `guard`.
  virtual std::string addVariable(const llvm::Twine &type,
                                  const llvm::Twine &arguments = "") = 0;

  /// A probe, if `callee` is given: `analyze` then remarks why that function
  /// cannot run on a GPU, unless the process is a sink or reads a file.
  virtual const Adapter *addAdapter(const Process &process,
                                    llvm::ArrayRef<Tokens> inputs,
                                    llvm::ArrayRef<Tokens> outputs,
                                    const llvm::Twine &body,
                                    const Callee *callee = nullptr) = 0;
  /// A statement for a probe. It says that the plain tokens at `pointer` are
  /// left from an earlier firing. Keeping them in an output is a use of them.
  virtual std::string markUnwritten(const llvm::Twine &pointer,
                                    Tokens tokens) = 0;
  /// Reports on the probes, and evaluates the constants.
  virtual mlir::LogicalResult analyze() = 0;

  /// Wraps the statements of one firing, as every call of a function with
  /// effects must be. They are skipped once the process has ended: by `wait()`,
  /// `sc_stop()` or an error, or since a source upstream has. The expression
  /// says whether they ran to their end. If a firing is cut into several
  /// pieces, each has its own `step`. One that `isLate` comes after the tokens
  /// that the process emits at the start.
  virtual std::string guard(const Process &process,
                            const llvm::Twine &statements, unsigned step = 0,
                            bool isLate = false) = 0;
  /// Says that a source ends after so many firings. Its signal may go on with
  /// any harmless tokens.
  virtual void setLimit(const Process &process, int64_t firings) = 0;

  /// Returns the module of the adapters, without the probes. Only results may
  /// be used afterwards.
  virtual mlir::OwningOpRef<mlir::ModuleOp> finish() = 0;
};

/// `text` as a string literal of C++.
std::string quote(llvm::StringRef text);

/// Adds to `module` the public network, with the ports of `network` and a body
/// that has only arguments. Each port has that many tokens a tick.
mlir::Operation *addNetwork(mlir::ModuleOp module, const Network &network,
                            llvm::StringRef name, llvm::ArrayRef<Tokens> inputs,
                            llvm::ArrayRef<Tokens> outputs);

/// Fills the region of a `mapSY`, a `parallelmapSY` or a fold with one call.
void addCall(mlir::Operation *process, const Adapter &adapter);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_FRONTEND_H
