//===- Library.cpp - A model compiled for this machine --------------------===//
//
// `forsyde run` and `check` load such a library themselves. Python and the
// run-time C library ask for one with `forsyde library`, which like `forsyde
// outline` is no part of the public interface.
//
// The cache's key is the imported network, not the files that it came from. So
// whatever a header, a data file or a macro changes is in it by construction.
//
//===----------------------------------------------------------------------===//

#include "Cache.h"
#include "Instance.h"
#include "Model.h"
#include "forsyde/Data/StagedFiles.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Specialization.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "forsyde/Support/Installation.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm-c/Core.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/TargetParser/Host.h"

#include <gnu/libc-version.h>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;

static Expected<std::string> readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return data::makeFileError(path, "cannot read the file: " +
                                         buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

//===----------------------------------------------------------------------===//
// Specialising
//===----------------------------------------------------------------------===//

Error forsyde::driver::specialize(Model &model) {
  const ModelOptions &options = model.getOptions();
  std::set<std::string> chosen(options.specialized.begin(),
                               options.specialized.end());
  if (options.specializesSettings) {
    if (model.getParameters().empty() && chosen.empty())
      return refuse("--specialize takes the parameters that --set gives, but "
                    "there is none; to take defaults, write --specialize=NAME");
    for (const std::string &name :
         llvm::make_first_range(model.getParameters()))
      chosen.insert(name);
  }
  ModuleOp module = model.getModule();
  auto earlier = module->getAttrOfType<ArrayAttr>(kSpecializedAttrName);
  if (chosen.empty() && !earlier)
    return Error::success();

  std::vector<std::string> known;
  SmallVector<Attribute> names;
  for (auto op : getTopNetwork(module)->getOps<ParameterOp>()) {
    auto name = StringAttr::get(op.getContext(), op.getPort().getName());
    known.push_back(name.str());
    if (!chosen.erase(name.str()) &&
        !(earlier && llvm::is_contained(earlier, name)))
      continue;
    names.push_back(name);
    auto token = model.getParameters().find(name.str());
    if (token != model.getParameters().end())
      if (Error error = setDefault(op, token->second))
        return error;
  }
  module->setAttr(kSpecializedAttrName,
                  ArrayAttr::get(module.getContext(), names));
  return chosen.empty()
             ? Error::success()
             : checkNames({{*chosen.begin(), ""}}, known, "parameter");
}

//===----------------------------------------------------------------------===//
// Building through the cache
//===----------------------------------------------------------------------===//

/// Tells a file from its other versions without reading it.
static void printStamp(raw_ostream &os, StringRef path) {
  llvm::sys::fs::file_status status;
  if (!llvm::sys::fs::status(path, status))
    os << status.getSize() << ' '
       << status.getLastModificationTime().time_since_epoch().count();
  os << '\n';
}

/// All that the library depends on.
static std::string getKey(Model &model, bool withPTX) {
  std::string key;
  llvm::raw_string_ostream os(key);
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  os << FORSYDE_VERSION << ' ' << major << '.' << minor << '.' << patch << ' '
     << gnu_get_libc_version() << '\n';
  printStamp(os, llvm::sys::fs::getMainExecutable("", nullptr));
  printStamp(os, getRuntimeArchive());
  llvm::ErrorOr<std::string> cc = llvm::sys::findProgramByName("cc");
  printStamp(os, cc ? *cc : "");

  std::set<std::string> features;
  for (const auto &[name, isPresent] : llvm::sys::getHostCPUFeatures())
    if (isPresent)
      features.insert(name.str());
  os << llvm::sys::getHostCPUName() << ' ' << llvm::join(features, ",") << '\n'
     << withPTX << model.getOptions().fastMath << '\n'
     << llvm::join(model.getOptions().passOptions, "\n") << '\n';
  // A network is the same whether or not it has been saved as MLIR.
  model.getModule()->removeAttr(ForSyDeDialect::kVersionAttrName);
  model.getModule().print(os, OpPrintingFlags().assumeVerified());
  return key;
}

Expected<std::string> forsyde::driver::buildLibrary(Model &model,
                                                    forsyde_target target,
                                                    data::StagedFiles &files) {
  LinkOptions linking;
  linking.withPTX = target == FORSYDE_TARGET_GPU ||
                    (target == FORSYDE_TARGET_AUTO && hasCudaDriver());
  linking.tuneForHost = true;
  Expected<Cache> cache = Cache::open();
  if (!cache)
    return cache.takeError();
  std::string key = getKey(model, linking.withPTX);
  // A copy, since another process may evict the entry at any time.
  if (std::optional<std::string> contents = cache->find(key))
    return files.addScratch("so", *contents);

  bool hasWarned = false;
  ScopedDiagnosticHandler listener(model.getModule().getContext(),
                                   [&](Diagnostic &) {
                                     hasWarned = true;
                                     return failure();
                                   });
  if (Error error = model.plan())
    return error;
  Expected<std::string> library = files.addScratch("so");
  if (!library)
    return library;
  if (Error error = link(model, linking, *library, files))
    return error;
  // A hit would keep the warning from the user.
  if (hasWarned)
    return library;
  Expected<std::string> contents = readFile(*library);
  if (!contents)
    return contents;
  cache->insert(key, *contents);
  return library;
}

//===----------------------------------------------------------------------===//
// The commands for bindings
//===----------------------------------------------------------------------===//

static Error adoptImages(Model &model, const Bindings &images) {
  for (auto op : getTopNetwork(model.getModule())->getOps<ParameterOp>()) {
    auto file = images.find(op.getPort().getName().str());
    if (file == images.end())
      continue;
    Expected<std::string> image = readFile(file->second);
    if (!image)
      return image.takeError();
    if (static_cast<int64_t>(image->size()) !=
        op.getType().getTokenBytes().getUsual())
      return data::makeFileError(file->second, "this is not one token");
    if (Error error = setDefault(op, {image->data(), image->size()}))
      return error;
  }
  return Error::success();
}

/// The size and name of each parameter that a plan's caller may set, in order.
static std::string listParameters(ModuleOp plan) {
  std::string list;
  for (auto buffer : plan.getOps<plan::BufferOp>())
    if (buffer.getKind() == plan::BufferKind::Parameter)
      list += std::to_string(buffer.getType().getTokenBytes().getUsual()) +
              " " + buffer.getPortAttr().getName().str() + '\0';
  return list;
}

Error forsyde::driver::writeLibrary(const ModelOptions &modelOptions,
                                    const LibraryOptions &options) {
  Model model(modelOptions);
  if (Error error = model.load(&options.inputs, /*needsAll=*/false))
    return error;
  if (Error error = adoptImages(model, options.images))
    return error;
  OwningOpRef<ModuleOp> network;
  if (!options.list.empty())
    network = model.getModule().clone();

  data::StagedFiles files;
  if (!options.network.empty()) {
    Expected<std::string> text = model.emitMLIR();
    if (Error error =
            text ? files.add(options.network, *text) : text.takeError())
      return error;
  }
  Expected<std::string> library =
      buildLibrary(model, modelOptions.target, files);
  Expected<std::string> contents =
      library ? readFile(*library) : library.takeError();
  if (!contents)
    return contents.takeError();
  if (network) {
    model.setModule(std::move(network));
    if (Error error = model.plan())
      return error;
    if (Error error =
            files.add(options.list, listParameters(model.getModule())))
      return error;
  }
  if (Error error = files.add(options.output, *contents))
    return error;
  return files.commit();
}

Error forsyde::driver::printOutline(StringRef path) {
  Expected<std::string> text = readFile(path);
  if (!text)
    return text.takeError();
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics(sources, &context);
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(*text, path), {});
  FailureOr<ModelOutline> outline =
      isSystemCModel(sources, &context) || path.ends_with_insensitive(".mlir")
          ? ModelOutline()
          : readGraphMLOutline(sources, &context);
  if (failed(outline))
    return llvm::make_error<ReportedError>();
  llvm::outs() << llvm::json::Value(
                      llvm::json::Object{{"sizes", outline->sizes},
                                         {"inputs", outline->inputs},
                                         {"outputs", outline->outputs},
                                         {"parameters", outline->parameters}})
               << '\n';
  return flushStandardOutput();
}
