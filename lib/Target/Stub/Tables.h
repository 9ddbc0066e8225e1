//===- Tables.h - A plan as C for the runtime -------------------*- C++ -*-===//
//
// Buffers and kernels become tables, and each program a function that calls its
// steps. The API's functions only add types. The stub and emitted source share
// this text, which is valid as C and as C++.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_TARGET_STUB_TABLES_H
#define FORSYDE_LIB_TARGET_STUB_TABLES_H

#include "Interface.h"
#include "Rows.h"

namespace forsyde::stub {

/// A string literal for `bytes`, in lines of that many.
std::string quoteInLines(llvm::StringRef bytes, size_t bytesPerLine);

/// The designated initializer of a struct, whose members must come in order.
class Initializer {
public:
  /// These leave out a member that is zero or empty.
  Initializer &add(llvm::StringRef member, int64_t number);
  Initializer &add(llvm::StringRef member, const llvm::Twine &text);
  std::string str() const { return "{" + members + "}"; }

private:
  std::string members;
};

class TablePrinter {
public:
  /// Takes the buffers that the programs use, and those that the caller sees.
  TablePrinter(const Interface &interface, llvm::ArrayRef<ProgramRows> programs,
               llvm::raw_ostream &os);

  /// Defines the `ForSyDeModel forsydeModel` with its buffers and programs.
  /// `spellInitial` gives a pointer to the bytes that fill a buffer's token.
  /// `ptx` and `statics` are the members' values. Unless `ptx` is empty, the
  /// kernels are referred to by their symbols in the model's object.
  void printModel(
      llvm::StringRef ptx, llvm::StringRef statics,
      llvm::function_ref<std::string(plan::BufferOp, llvm::StringRef bytes)>
          spellInitial);
  /// Defines the functions of the model's header. `tail` has the members of its
  /// `forsyde_table` that are newer than version 1, up to `version`.
  void printAPI(llvm::StringRef version, llvm::StringRef tail);

  llvm::ArrayRef<plan::BufferOp> getBuffers() const { return buffers; }
  /// The number by which the runtime knows a buffer; -1 for none.
  int getPosition(mlir::FlatSymbolRefAttr buffer) const {
    return buffer ? positions.at(buffer.getAttr()) : -1;
  }

  /// The C for an extent, where the dynamic sizes are in the array `sizes`.
  std::string spell(Extent extent, llvm::StringRef sizes = "sizes") const;

private:
  std::string defineTable(llvm::StringRef type, const llvm::Twine &name,
                          llvm::ArrayRef<std::string> rows);
  std::string describeSegments(const KernelRow &row);
  std::string describeKernel(KernelRow row, bool isLinked);
  void printSteps(const ProgramRows &program, mlir::Region &steps,
                  llvm::StringRef ticks, unsigned indent, bool isLinked);
  // In Sizes.cpp.
  Extent getTokenBytes(plan::BufferOp buffer) const;
  void printMeasure(Initializer &model);
  void printResize();

  std::string printProgram(const ProgramRows &program, bool isLinked);

  const Interface &interface;
  llvm::ArrayRef<ProgramRows> programs;
  llvm::raw_ostream &os;
  llvm::SmallVector<plan::BufferOp> buffers;
  llvm::DenseMap<mlir::StringAttr, int> positions;
  unsigned numArrays = 0;
};

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_TABLES_H
