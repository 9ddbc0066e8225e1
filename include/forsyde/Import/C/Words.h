//===- Words.h - The identifiers in a text ----------------------*- C++ -*-===//

#ifndef FORSYDE_IMPORT_C_WORDS_H
#define FORSYDE_IMPORT_C_WORDS_H

#include "llvm/ADT/StringExtras.h"
#include <vector>

namespace forsyde {

/// The runs of letters, digits and underscores in `text`, comments included.
inline std::vector<llvm::StringRef> getWords(llvm::StringRef text) {
  auto isWord = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  std::vector<llvm::StringRef> words;
  while (!(text = text.drop_until(isWord)).empty()) {
    words.push_back(text.take_while(isWord));
    text = text.drop_front(words.back().size());
  }
  return words;
}

} // namespace forsyde

#endif // FORSYDE_IMPORT_C_WORDS_H
