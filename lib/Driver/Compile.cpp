//===- Compile.cpp - forsyde compile --------------------------------------===//

#include "Model.h"
#include "Tracer.h"
#include "forsyde/Data/DataFile.h"
#include "forsyde/Data/StagedFiles.h"
#include "forsyde/Support/Installation.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace forsyde;
using namespace forsyde::driver;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

/// Runs a program of the system's, whose messages reach the user directly.
static Error execute(llvm::ArrayRef<StringRef> arguments,
                     std::optional<StringRef> input) {
  StringRef name = arguments.front();
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(name);
  if (!program)
    return llvm::createStringError("cannot link the model: there is no '" +
                                   name + "' on the PATH");
  std::string why;
  if (llvm::sys::ExecuteAndWait(*program, arguments, std::nullopt,
                                {input, std::nullopt, std::nullopt}, 0, 0,
                                &why) != 0)
    return llvm::createStringError("cannot link the model: '" + name +
                                   "' failed" +
                                   (why.empty() ? "" : ": " + why));
  return Error::success();
}

static Expected<std::string> stage(Expected<std::string> contents,
                                   StringRef extension,
                                   data::StagedFiles &files) {
  if (!contents)
    return contents.takeError();
  return files.addScratch(extension, *contents);
}

Error forsyde::driver::link(Model &model, const LinkOptions &options,
                            StringRef path, data::StagedFiles &files) {
  Expected<std::string> stub = stage(model.emitStub(), "c", files);
  if (!stub)
    return stub.takeError();
  Expected<std::string> ptx = options.withPTX ? model.emitPTX() : std::string();
  if (!ptx)
    return ptx.takeError();
  Expected<std::string> object =
      stage(model.emitObject(*ptx, options.tuneForHost), "o", files);
  if (!object)
    return object.takeError();

  auto run = [&](llvm::ArrayRef<StringRef> arguments,
                 std::optional<StringRef> input) {
    return model.getTracer().time("Link",
                                  [&] { return execute(arguments, input); });
  };
  std::string runtime = getRuntimeArchive();
  // The stub goes to standard input, or the result would hold its random name.
  llvm::SmallVector<StringRef> cc = {"cc",     "-O1",   "-fPIC", "-xc", "-",
                                     "-xnone", *object, runtime, "-o",  path};
  if (options.isShared) {
    if (model.isCXX())
      cc.push_back("-lstdc++");
    cc.append({"-shared", "-lm", "-ldl", "-pthread"});
    return run(cc, *stub);
  }
  cc.append({"-r", "-nostdlib"});
  if (Error error = run(cc, *stub))
    return error;
  // Each object keeps its runtime to itself, so a program may have several.
  return run({"objcopy", "--localize-hidden", path}, std::nullopt);
}

static Expected<std::string> emitText(Model &model, Emit emit, bool withPTX,
                                      llvm::StringRef path) {
  if (emit == Emit::MLIR)
    return model.emitMLIR();
  if (emit == Emit::Stub)
    return model.emitStub();
  if (emit == Emit::CUDA || emit == Emit::C)
    return model.emitSource(/*asCUDA=*/emit == Emit::CUDA, path);
  Expected<std::string> ptx = withPTX ? model.emitPTX() : std::string();
  if (!ptx || emit == Emit::PTX)
    return ptx;
  return model.emitLLVM(*ptx);
}

static Error addHeader(Model &model, StringRef name, StringRef output,
                       data::StagedFiles &files) {
  Expected<std::string> header = model.emitHeader();
  if (!header)
    return header.takeError();
  llvm::SmallString<128> path = llvm::sys::path::parent_path(output);
  llvm::sys::path::append(path, name + ".h");
  // A model's own C header is likely to have just this name.
  auto old = llvm::MemoryBuffer::getFile(path);
  if (old && (*old)->getBufferSize() != 0 &&
      !(*old)->getBuffer().contains("FORSYDE_TABLE_VERSION"))
    return data::makeFileError(
        path, "the model's header would replace this file, which forsyde did "
              "not write; choose another --name, or another folder with -o");
  return files.add(path, *header);
}

/// Spells a path as Make, Ninja and CMake read it in a rule.
static std::string escapeForMake(StringRef path) {
  llvm::SmallString<128> absolute = path;
  std::ignore = llvm::sys::fs::make_absolute(absolute);
  std::string text;
  for (char c : absolute) {
    if (c == ' ' || c == '#' || c == '$')
      text += c == '$' ? '$' : '\\';
    text += c;
  }
  return text;
}

static std::string makeRule(StringRef output,
                            const std::set<std::string> &inputs) {
  std::string rule = escapeForMake(output) + ":";
  for (const std::string &input : inputs)
    rule += " \\\n  " + escapeForMake(input);
  return rule + "\n";
}

Error forsyde::driver::compile(ModelOptions modelOptions,
                               const CompileOptions &options) {
  bool isShared = options.emit == Emit::Shared;
  bool isLinked = isShared || options.emit == Emit::Object;
  bool withPTX = modelOptions.target != FORSYDE_TARGET_CPU;
  std::string output = options.output;
  if (output.empty())
    output = isShared   ? "lib" + modelOptions.name + ".so"
             : isLinked ? modelOptions.name + ".o"
                        : "-";
  if (isLinked && output == "-")
    return refuse("a library or an object cannot go to standard output");
  if (options.emit == Emit::PTX && !withPTX)
    return refuse("--target=cpu has no PTX to emit");
  if (options.emit == Emit::CUDA && !withPTX)
    return refuse("--target=cpu has no CUDA to emit");
  if (llvm::sys::fs::equivalent(output, modelOptions.path))
    return refuse("the output would replace the model");
  if (!options.depfile.empty() && output == "-")
    return refuse("--depfile needs an output file: -o OUT");

  std::set<std::string> inputs = {modelOptions.path};
  for (const std::string &value :
       llvm::make_second_range(modelOptions.settings))
    if (data::isDataFile(value))
      inputs.insert(value);
  modelOptions.filesRead = &inputs;
  Model model(modelOptions);
  if (Error error =
          model.getTracer().time("Import", [&] { return model.load(); }))
    return error;
  if (Error error = model.adoptParameters())
    return error;
  if (options.emit != Emit::MLIR)
    if (Error error =
            model.plan(options.emit == Emit::C || options.emit == Emit::CUDA))
      return error;

  data::StagedFiles files;
  if (!options.depfile.empty()) {
    for (const std::string &input : inputs)
      if (llvm::sys::fs::equivalent(options.depfile, input))
        return refuse("--depfile would replace '" + input + "'");
    if (Error error = files.add(options.depfile, makeRule(output, inputs)))
      return error;
  }
  bool isFile = output != "-" && (!llvm::sys::fs::exists(output) ||
                                  llvm::sys::fs::is_regular_file(output));
  if (isFile &&
      (isLinked ||
       llvm::is_contained({Emit::Stub, Emit::CUDA, Emit::C}, options.emit)))
    if (Error error = addHeader(model, modelOptions.name, output, files))
      return error;
  if (isLinked) {
    Expected<std::string> temporary = files.add(output);
    if (!temporary)
      return temporary.takeError();
    if (Error error = link(model, {isShared, withPTX}, *temporary, files))
      return error;
    return files.commit();
  }

  Expected<std::string> text = emitText(model, options.emit, withPTX, output);
  if (!text)
    return text.takeError();
  if (output == "-") {
    llvm::outs() << *text;
    return flushStandardOutput();
  }
  if (Error error = files.add(output, *text))
    return error;
  return files.commit();
}
