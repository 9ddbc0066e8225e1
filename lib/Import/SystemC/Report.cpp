//===- Report.cpp - What an import tells the user -------------------------===//

#include "Report.h"
#include "forsyde/Import/C/Words.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;

static constexpr size_t kMaxListed = 8;

static bool isError(const Diagnostic &message) {
  return message.getSeverity() == DiagnosticSeverity::Error;
}

/// Says so if Clang misses a name only because our headers lack it.
static Diagnostic nameUnsupported(Diagnostic message) {
  static const llvm::Regex missing(
      "(use of undeclared identifier|unknown type name|no (member|template|"
      "type) named) '([A-Za-z0-9_]+)'( in (namespace )?'([A-Za-z_:]+)')?.*");
  std::string text = message.str();
  SmallVector<StringRef> parts;
  if (!isError(message) || !missing.match(text, &parts))
    return message;
  StringRef name = parts[3], scope = parts[6];
  bool isOfSystemC = name.starts_with_insensitive("sc_") ||
                     name.starts_with("sca_") || scope.starts_with("sc_");
  if (!isOfSystemC && !scope.starts_with("ForSyDe"))
    return message;
  Diagnostic named(message.getLocation(), DiagnosticSeverity::Error);
  named << StringRef(text).drop_back(parts[0].size());
  if (isOfSystemC)
    named << "SystemC's '" << name
          << "' is not supported; functions and tokens may use only wait(), "
             "sc_stop(), sc_time and the SC_REPORT macros";
  else
    named << "'" << scope << "::" << name
          << "' is not supported in a synchronous or dataflow model";
  return named;
}

/// Appends to `messages` the errors of the lost code that `message` names,
/// causes first, and then itself.
static void addWithCauses(Diagnostic message, RepairLog &log,
                          std::vector<Diagnostic> &messages) {
  std::string text = isError(message) ? message.str() : "";
  llvm::StringSet<> names;
  message = nameUnsupported(std::move(message));
  bool lacksName =
      llvm::Regex("undeclared|unknown type|no (member|template|type) "
                  "named")
          .match(message.str());
  bool isQuoted = true;
  for (StringRef piece : llvm::split(text, '\''))
    if ((isQuoted = !isQuoted))
      names.insert_range(getWords(piece));
  bool isExplained = false;
  for (Loss::Kind kind : {Loss::Declaration, Loss::Include})
    for (Repairs &unit : log)
      for (Loss &loss : unit.losses) {
        bool isNamed = llvm::any_of(
            loss.names, [&](StringRef name) { return names.contains(name); });
        if (loss.kind != kind ||
            !(kind == Loss::Include ? lacksName && !isExplained : isNamed))
          continue;
        isExplained |= isNamed;
        for (Diagnostic &cause : std::exchange(loss.errors, {}))
          addWithCauses(std::move(cause), log, messages);
      }
  messages.push_back(std::move(message));
}

/// `text` with a star for each number.
static std::string generalize(StringRef text) {
  std::string pattern;
  for (char c : text)
    if (!llvm::isDigit(c))
      pattern += c;
    else if (!StringRef(pattern).ends_with("*"))
      pattern += '*';
  return pattern;
}

void systemc::report(std::vector<Diagnostic> given, RepairLog &log) {
  std::vector<Diagnostic> messages;
  for (Diagnostic &message : given)
    addWithCauses(std::move(message), log, messages);

  struct Group {
    Diagnostic *first;
    std::string pattern;
    SmallVector<std::string> others = {};
  };
  llvm::MapVector<std::string, Group, std::map<std::string, unsigned>> groups;
  for (Diagnostic &message : messages) {
    std::string text = message.str(), key, pattern;
    StringRef process = text;
    if (isError(message) && process.consume_front("process '")) {
      process = process.split('\'').first;
      pattern = generalize(process.substr(process.rfind('.') + 1));
      key = pattern + generalize(llvm::join(llvm::split(text, process), ""));
    } else {
      process = "";
      llvm::raw_string_ostream(key) << message.getLocation() << text;
    }
    auto [group, isNew] = groups.try_emplace(key, Group{&message, pattern});
    if (!isNew && !process.empty() &&
        !StringRef(group->second.first->str())
             .contains("'" + process.str() + "'"))
      group->second.others.push_back(process.str());
  }
  for (Group &group : llvm::make_second_range(groups)) {
    if (ArrayRef<std::string> others = group.others; !others.empty())
      group.first->attachNote()
          << "the same holds for "
          << llvm::join(others.take_front(kMaxListed), ", ")
          << (others.size() > kMaxListed
                  ? " and " + std::to_string(others.size() - kMaxListed) +
                        " more"
                  : "")
          << "; in a flag, '" << group.pattern << "' names them all";
    group.first->getLocation().getContext()->getDiagEngine().emit(
        std::move(*group.first));
  }
}
