//===- Explain.cpp - forsyde explain --------------------------------------===//

#include "forsyde/Explain/Explain.h"
#include "Model.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Data/StagedFiles.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static Error draw(StringRef graph, StringRef format, StringRef path,
                  data::StagedFiles &files) {
  if (format == "dot")
    return files.add(path, graph);
  llvm::ErrorOr<std::string> dot = llvm::sys::findProgramByName("dot");
  if (!dot)
    return data::makeFileError(path, "drawing needs Graphviz's 'dot' on the "
                                     "PATH; a .dot file does not");
  Expected<std::string> source = files.addScratch("dot", graph);
  if (!source)
    return source.takeError();
  Expected<std::string> picture = files.add(path);
  if (!picture)
    return picture.takeError();
  // Through its standard streams, so that no file name can pass for a flag.
  if (llvm::sys::ExecuteAndWait(*dot, {"dot", ("-T" + format).str()},
                                std::nullopt,
                                {*source, *picture, std::nullopt}) != 0)
    return data::makeFileError(path, "Graphviz's 'dot' failed");
  return Error::success();
}

Error forsyde::driver::explain(const ModelOptions &options, StringRef graph) {
  std::string format = llvm::sys::path::extension(graph).substr(1).lower();
  if (!graph.empty() &&
      !llvm::is_contained({"svg", "png", "pdf", "dot"}, StringRef(format)))
    return refuse("--graph takes a .svg, .png, .pdf or .dot file, not '" +
                  graph + "'");
  Model model(options);
  if (Error error = model.load())
    return error;
  Expected<Explanation> explanation = model.explain();
  if (!explanation)
    return explanation.takeError();

  data::StagedFiles files;
  if (!graph.empty())
    if (Error error = draw(explanation->graph, format, graph, files))
      return error;
  llvm::outs() << explanation->text;
  if (Error error = flushStandardOutput())
    return error;
  return files.commit();
}
