//===- Options.td - The flags of the forsyde program -------*- tablegen -*-===//

include "llvm/Option/OptParser.td"

// The commands that take a flag.
def ForCompile : OptionVisibility;
def ForRun : OptionVisibility;
def ForExplain : OptionVisibility;
def ForCheck : OptionVisibility;
// For our own bindings; see Library.cpp.
def ForLibrary : OptionVisibility;
def ForOutline : OptionVisibility;

// `--name=VALUE` or `--name VALUE`.
multiclass Long<string name> {
  def "" : Joined<["--"], name # "=">;
  def _separate : Separate<["--"], name>, Alias<!cast<Option>(NAME)>;
}

let Visibility = [ForCompile, ForRun, ForExplain, ForCheck, ForLibrary] in {
  defm target : Long<"target">;
  defm set : Long<"set">;
  defm bind : Long<"bind">;
  defm initial : Long<"initial">;
  def specialize : Flag<["--"], "specialize">;
  def specialize_names : CommaJoined<["--"], "specialize=">;
  def dynamic : CommaJoined<["--"], "dynamic=">;
  def fast_math : Flag<["--"], "fast-math">;
  defm pass_option : Long<"pass-option">;
  def include_dir : JoinedOrSeparate<["-"], "I">;
  def macro : JoinedOrSeparate<["-"], "D">;
}

let Visibility = [ForCompile, ForRun, ForLibrary] in {
  def output : Separate<["-"], "o">;
}

let Visibility = [ForCompile] in {
  defm emit : Long<"emit">;
  defm name : Long<"name">;
  defm depfile : Long<"depfile">;
  def print_ir_after_all : Flag<["--", "-"], "mlir-print-ir-after-all">;
  def timing : Flag<["--", "-"], "mlir-timing">;
}

let Visibility = [ForRun, ForCheck, ForLibrary] in {
  def input : Separate<["-"], "i">;
}

let Visibility = [ForRun, ForCheck] in {
  defm ticks : Long<"ticks">;
  defm format : Long<"format">;
}

let Visibility = [ForRun] in {
  defm rate : Long<"rate">;
  defm chunk : Long<"chunk">;
  def profile : Flag<["--"], "profile">;
  defm devices : Long<"devices">;
  def mpi : Flag<["--"], "mpi">;
}

let Visibility = [ForExplain] in {
  defm graph : Long<"graph">;
}

let Visibility = [ForLibrary] in {
  defm image : Long<"image">;
  defm network : Long<"network">;
  defm parameter_list : Long<"list">;
}
