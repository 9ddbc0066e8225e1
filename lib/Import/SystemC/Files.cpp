//===- Files.cpp - Which of the user's files a model needs ----------------===//

#include "Files.h"
#include "Words.h"
#include "forsyde/Import/C/Words.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include <set>

using namespace llvm;
using namespace forsyde;
using namespace forsyde::systemc;

static void readFile(StringRef text, File &file) {
  file.words.insert_range(getWords(text));
  for (StringRef line : split(text, '\n')) {
    line.consume_front("\xEF\xBB\xBF");
    line = line.ltrim();
    if (line.consume_front("#") &&
        (line = line.ltrim()).consume_front("include"))
      file.includes.emplace_back(
          sys::path::filename(line.ltrim(" \t\"<").take_until(
              [](char c) { return c == '"' || c == '>'; })));
  }
}

void systemc::addFiles(StringRef folder, Files &files) {
  std::error_code error;
  for (sys::fs::directory_iterator entry(folder, error), end;
       entry != end && !error; entry.increment(error)) {
    std::string name = sys::path::filename(entry->path()).str();
    std::string extension = sys::path::extension(name).lower();
    bool isSource = isAmong(extension, ".c .cc .cpp .cxx");
    if ((!isSource && !isAmong(extension, ".h .hh .hpp .hxx")) ||
        name.front() == '.' || name == "forsyde.hpp" ||
        name.find_first_of("\"\n") != std::string::npos || files.count(name))
      continue;
    auto text = MemoryBuffer::getFile(entry->path());
    // What --emit=c has written holds the model a second time.
    if (!text || (*text)->getBuffer().contains("namespace forsyde_support"))
      continue;
    File &file = files[name];
    file.path = entry->path();
    file.isSource = isSource;
    readFile((*text)->getBuffer(), file);
  }
}

/// By file that may be outermost: itself, and all that it includes.
static std::map<StringRef, SetVector<StringRef>>
findReaches(const Files &files) {
  std::map<StringRef, SetVector<StringRef>> reaches;
  for (const auto &[root, file] : files) {
    if (file.isSource && !file.words.contains("sc_main") &&
        !file.words.contains("sc_module_name") &&
        !file.words.contains("SC_CTOR"))
      continue;
    SetVector<StringRef> &reached = reaches[root];
    reached.insert(root);
    for (size_t next = 0; next != reached.size(); ++next)
      for (const std::string &name : files.at(reached[next].str()).includes)
        if (files.count(name))
          reached.insert(name);
  }
  return reaches;
}

std::vector<std::string>
systemc::chooseFiles(const Files &files,
                     const StringMap<std::string> &functions,
                     const StringSet<> &others) {
  std::map<StringRef, SetVector<StringRef>> reaches = findReaches(files);
  // By file, the words for which it is wanted.
  std::map<StringRef, std::set<StringRef>> wanted;
  auto want = [&](StringRef word) {
    auto find = [&](bool amongSources) {
      bool isFound = false;
      for (const auto &[name, file] : files)
        if (file.isSource == amongSources && reaches.count(name) &&
            file.words.contains(word)) {
          wanted[name].insert(word);
          isFound = true;
        }
      return isFound;
    };
    return find(/*amongSources=*/false) || find(/*amongSources=*/true);
  };
  for (StringRef word : others.keys())
    if (!isDigit(word.front()))
      want(word);
  for (const auto &[function, process] : functions)
    if (!want(function) && !want(process))
      want("void");

  // Of two test benches for one network, this takes only one.
  std::vector<std::string> chosen;
  std::set<StringRef> done;
  while (!wanted.empty()) {
    auto getGain = [&](const auto &entry) {
      return std::pair(
          count_if(entry.second,
                   [&](StringRef name) { return wanted.count(name); }),
          entry.second.size());
    };
    auto best = max_element(reaches, [&](const auto &a, const auto &b) {
      return getGain(a) < getGain(b);
    });
    chosen.emplace_back(best->first);
    std::set<StringRef> found;
    for (StringRef name : best->second) {
      done.insert(name);
      if (auto entry = wanted.extract(name))
        found.merge(entry.mapped());
    }
    // What the simulator's own unit has needs no alternative from elsewhere.
    if (files.at(chosen.back()).words.contains("sc_main"))
      for (const auto &[name, words] : make_early_inc_range(wanted))
        if (std::includes(found.begin(), found.end(), words.begin(),
                          words.end()))
          wanted.erase(StringRef(name));
  }
  // A module's constructor may have a file of its own.
  for (const auto &[name, reached] : reaches)
    if (const File &file = files.at(name.str());
        file.isSource && !done.count(name) && !file.words.contains("sc_main") &&
        any_of(make_second_range(functions), [&](const std::string &process) {
          return file.words.contains(process);
        }))
      chosen.emplace_back(name);
  return chosen;
}
