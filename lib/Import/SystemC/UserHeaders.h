//===- UserHeaders.h - The headers of a model -------------------*- C++ -*-===//
//
// The headers are read as Clang reads them, and can be written out as one text.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_USERHEADERS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_USERHEADERS_H

#include "Bodies.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringSet.h"
#include <map>
#include <set>
#include <string>
#include <vector>

namespace clang {
class Preprocessor;
} // namespace clang

namespace forsyde::systemc {

/// What <systemc.h> adds to <systemc>, which <forsyde.hpp> stands in for.
constexpr llvm::StringLiteral kSystemCHeader =
    "using namespace sc_core; using namespace sc_dt; using std::cerr, "
    "std::cin, std::cout, std::dec, std::endl, std::flush, std::fstream, "
    "std::hex, std::ifstream, std::ios, std::istream, std::ofstream, "
    "std::ostream;";

/// Watches the user's files being parsed.
class UserHeaders {
public:
  /// Must outlive the parse.
  void watch(clang::Preprocessor &preprocessor);
  /// Whether to skip the body at `start`, since it builds or runs the network.
  bool skipsBody(clang::Decl *function, clang::SourceLocation start);

  bool isUserFile(llvm::StringRef name) const { return files.contains(name); }
  const llvm::StringSet<> &getFiles() const { return files; }
  /// Drops directives from `words`, and what `#if` has left out.
  void keepCompiled(std::vector<Word> &words) const;
  /// To be called once, after parsing.
  std::vector<Body> takeBodies();
  const std::set<std::string> &getMacros() const { return macros; }
  /// All that was read as one text, without the skipped bodies.
  std::string flatten() const;
  /// Appends one file in that way.
  void flatten(clang::FileID file, std::string &text) const;
  /// Has `flatten` put `text` in place of `length` characters.
  void replace(clang::SourceLocation loc, unsigned length, std::string text);

private:
  struct Callbacks;
  /// Replaces a stretch of a file by `text` and then the file `inner`.
  struct Edit {
    unsigned end;
    std::string text;
    clang::FileID inner = {};
  };

  clang::Preprocessor *preprocessor = nullptr;
  std::vector<clang::FileID> outermost;
  /// By file and offset.
  llvm::DenseMap<clang::FileID, std::map<unsigned, Edit>> edits;
  llvm::StringSet<> files;
  std::vector<Body> bodies;
  std::vector<clang::SourceRange> leftOut;
  std::set<std::string> macros;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_USERHEADERS_H
