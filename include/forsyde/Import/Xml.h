//===- Xml.h - An XML document with locations -------------------*- C++ -*-===//

#ifndef FORSYDE_IMPORT_XML_H
#define FORSYDE_IMPORT_XML_H

#include "forsyde/Import/C/SourceText.h"
#include <deque>
#include <optional>

namespace forsyde {

struct XmlElement {
  XmlElement(llvm::StringRef name, mlir::FileLineColLoc loc)
      : name(name), loc(loc), text(loc) {}

  std::optional<llvm::StringRef> getAttribute(llvm::StringRef key) const;
  /// The children with the given name.
  auto select(llvm::StringRef childName) const {
    return llvm::make_filter_range(children, [=](const XmlElement *child) {
      return child->name == childName;
    });
  }
  const XmlElement *selectFirst(llvm::StringRef childName) const {
    auto matches = select(childName);
    return matches.empty() ? nullptr : *matches.begin();
  }

  /// Without a namespace prefix.
  std::string name;
  mlir::FileLineColLoc loc;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<const XmlElement *> children;
  /// Only of an element without children.
  SourceText text;
};

/// Every element, starting with the root.
using XmlDocument = std::deque<XmlElement>;

/// Expands no entities other than XML's own, and reads no other file.
mlir::LogicalResult parseXml(llvm::StringRef contents, mlir::StringAttr file,
                             XmlDocument &document);

} // namespace forsyde

#endif // FORSYDE_IMPORT_XML_H
