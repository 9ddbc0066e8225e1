//===- Xml.cpp - An XML document with locations ---------------------------===//

#include "forsyde/Import/Xml.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include <expat.h>
#include <iconv.h>
#include <memory>

using namespace mlir;
using namespace forsyde;

static constexpr size_t kMaxFileBytes = 1 << 30;

std::optional<StringRef> XmlElement::getAttribute(StringRef key) const {
  for (const auto &[attribute, value] : attributes)
    if (attribute == key)
      return value;
  return std::nullopt;
}

namespace {

class XmlReader {
public:
  /// Without an `encoding`, the file says what it is.
  XmlReader(StringAttr file, XmlDocument &document, const char *encoding);
  LogicalResult read(StringRef contents);

private:
  /// Adapts a method to one of expat's handlers.
  template <auto Method, typename... Args>
  static void handle(void *self, Args... args) {
    (static_cast<XmlReader *>(self)->*Method)(args...);
  }

  void startElement(const char *name, const char **attributes);
  void endElement(const char *name) { open.pop_back(); }
  void addText(const char *characters, int size);
  void refuseEntity(const char *name, int isParameter);
  void reportError(StringRef contents);
  LogicalResult readConverted(StringRef contents);

  unsigned getLine() const { return XML_GetCurrentLineNumber(parser.get()); }
  unsigned getColumn() const {
    return XML_GetCurrentColumnNumber(parser.get()) + 1;
  }
  FileLineColLoc getLoc() const {
    return FileLineColLoc::get(file, getLine(), getColumn());
  }

  StringAttr file;
  XmlDocument &document;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser;
  std::vector<XmlElement *> open;
  /// The declared encoding, if expat does not know it.
  std::string otherEncoding;
};

} // namespace

XmlReader::XmlReader(StringAttr file, XmlDocument &document,
                     const char *encoding)
    : file(file), document(document),
      parser(XML_ParserCreate(encoding), XML_ParserFree) {
  XML_SetUserData(parser.get(), this);
  XML_SetElementHandler(parser.get(), handle<&XmlReader::startElement>,
                        handle<&XmlReader::endElement>);
  XML_SetCharacterDataHandler(parser.get(), handle<&XmlReader::addText>);
  XML_SetSkippedEntityHandler(parser.get(), handle<&XmlReader::refuseEntity>);
  XML_SetEntityDeclHandler(
      parser.get(), [](void *self, const char *name, int isParameter, auto...) {
        static_cast<XmlReader *>(self)->refuseEntity(name, isParameter);
      });
  XML_SetUnknownEncodingHandler(
      parser.get(),
      [](void *self, const char *name, XML_Encoding *) -> int {
        static_cast<XmlReader *>(self)->otherEncoding = name;
        return XML_STATUS_ERROR;
      },
      this);
}

void XmlReader::startElement(const char *name, const char **attributes) {
  StringRef qualified = name;
  XmlElement &element = document.emplace_back(
      qualified.contains(':') ? qualified.rsplit(':').second : qualified,
      getLoc());
  for (; *attributes; attributes += 2)
    element.attributes.emplace_back(attributes[0], attributes[1]);
  if (!open.empty()) {
    open.back()->children.push_back(&element);
    open.back()->text = SourceText(open.back()->loc);
  }
  open.push_back(&element);
}

// Expat reports each line, line break and character reference on its own.
void XmlReader::addText(const char *characters, int size) {
  if (open.back()->children.empty())
    open.back()->text.append(StringRef(characters, size), getLine(),
                             getColumn());
}

void XmlReader::refuseEntity(const char *name, int isParameter) {
  emitError(getLoc()) << "the XML entity '" << Twine(name)
                      << "' is not expanded; write its text in its place";
  XML_StopParser(parser.get(), /*resumable=*/XML_FALSE);
}

void XmlReader::reportError(StringRef contents) {
  XML_Error code = XML_GetErrorCode(parser.get());
  if (code == XML_ERROR_ABORTED)
    return;
  InFlightDiagnostic error = emitError(getLoc()) << "malformed XML: ";
  if (code == XML_ERROR_NO_ELEMENTS && !open.empty())
    error << "the file ends too early";
  else
    error << XML_ErrorString(code);

  StringRef rest = contents.substr(XML_GetCurrentByteIndex(parser.get()));
  if (code == XML_ERROR_INVALID_TOKEN && !llvm::isASCII(rest.take_front()))
    error << "; a file must be UTF-8 unless it declares its encoding, and "
             "quotes must be straight";
  // ForSyDe's Haskell library escapes nothing under this key of its own.
  else if (!open.empty() && open.back()->getAttribute("key") == "value_arg")
    error << "; ForSyDe's Haskell library exported this model, and its "
             "functions are Haskell; write each in C under the key "
             "'procfun_arg'";
  else if (llvm::any_of(open, [](auto *tag) { return tag->name == "data"; }))
    error << "; put C that contains '<' or '&' inside <![CDATA[ ... ]]>";
  if (!open.empty() &&
      (code == XML_ERROR_TAG_MISMATCH || code == XML_ERROR_NO_ELEMENTS))
    error.attachNote(open.back()->loc)
        << "element '" << open.back()->name << "' is still open";
}

LogicalResult XmlReader::readConverted(StringRef contents) {
  std::string text(contents.size() * UNI_MAX_UTF8_BYTES_PER_CODE_POINT, 0);
  char *from = const_cast<char *>(contents.data());
  char *to = text.data();
  size_t left = contents.size();
  size_t room = text.size();
  // Python's spelling.
  if (StringRef(otherEncoding).equals_insensitive("latin-1"))
    otherEncoding = "latin1";
  iconv_t converter = iconv_open("UTF-8", otherEncoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
  }
  if (left != 0)
    return emitError(getLoc())
           << "cannot read the file in the encoding that it declares, '"
           << otherEncoding << "'; save it in UTF-8";
  return XmlReader(file, document, "UTF-8")
      .read(StringRef(text).drop_back(room));
}

LogicalResult XmlReader::read(StringRef contents) {
  if (contents.size() > kMaxFileBytes)
    return emitError(getLoc(), "a model file must not be larger than 1 GiB");
  if (XML_Parse(parser.get(), contents.data(),
                static_cast<int>(contents.size()),
                /*isFinal=*/XML_TRUE) == XML_STATUS_OK)
    return success();
  if (!otherEncoding.empty())
    return readConverted(contents);
  reportError(contents);
  return failure();
}

LogicalResult forsyde::parseXml(StringRef contents, StringAttr file,
                                XmlDocument &document) {
  return XmlReader(file, document, /*encoding=*/nullptr).read(contents);
}
